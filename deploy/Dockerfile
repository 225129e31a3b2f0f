# The server and the tools, installed from the Debian packages. From the repository's root:
#
#   docker build -f deploy/Dockerfile -t remora .
#   docker build -f deploy/Dockerfile --target packages --output out .   # Only the packages.
ARG BASE_IMAGE=debian:12-slim
# Only its toolkit is used. CUDA 13 needs a driver of version 580 or later where the image runs.
ARG CUDA_IMAGE=nvidia/cuda:13.0.1-devel-ubuntu24.04

FROM ${CUDA_IMAGE} AS cuda

FROM ${BASE_IMAGE} AS build
ARG CUDA_FOLDER=/usr/local/cuda-13.0
ARG CMAKE_ARGS=
ARG JOBS=
# A compiler cache that is shared with a checkout hits only if this is the checkout's path.
ARG SOURCE_FOLDER=/src
WORKDIR ${SOURCE_FOLDER}
COPY . .
RUN --mount=type=bind,from=cuda,source=${CUDA_FOLDER},target=/usr/local/cuda \
    export PATH="/usr/local/cuda/bin:$PATH" \
    && CMAKE_ARGS="-DREMORA_TESTS=OFF -DCMAKE_REQUIRE_FIND_PACKAGE_CUDAToolkit=ON $CMAKE_ARGS" \
       ./run package \
    && mkdir /packages && mv build/*.deb /packages

FROM scratch AS packages
COPY --from=build /packages /

FROM ${BASE_IMAGE}
# The user comes first, so that it has the number that the chart expects. Mesa's driver lets
# `remora probe` and `remora render` work without a GPU.
RUN --mount=type=bind,from=build,source=/packages,target=/mnt \
    useradd --uid 10001 --user-group --create-home --home-dir /var/lib/remora remora \
    && apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
       /mnt/remora-*.deb /mnt/libremora[0-9]*.deb /mnt/libremora-server*.deb \
       ca-certificates mesa-vulkan-drivers \
    && apt-get clean && rm -rf /var/lib/apt/lists/*
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001
WORKDIR /var/lib/remora
EXPOSE 7400 7401 7402
ENTRYPOINT ["remora-server"]
