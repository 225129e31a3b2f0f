# From the repository's root: docker build -f deploy/Dockerfile -t remora .
FROM nvidia/cuda:12.8.1-devel-ubuntu24.04 AS build
WORKDIR /src
COPY CMakeLists.txt LICENSE run ./
COPY cmake cmake
COPY shaders shaders
COPY proto proto
COPY kernels kernels
COPY server server
COPY client client
RUN CMAKE_ARGS=-DREMORA_TESTS=OFF ./run build remora-server remora_cli
# The packages that hold the programs' libraries.
RUN ldd build/bin/remora-server build/bin/remora | awk '$3 ~ /^\// { print "*/" $1 }' | sort -u \
    | xargs dpkg -S | grep -v '^diversion' | cut -d : -f 1 | grep -v '^cuda' | sort -u >packages

FROM ubuntu:24.04
COPY --from=build /src/packages /tmp/packages
RUN apt-get update \
    && xargs apt-get install -y --no-install-recommends ca-certificates </tmp/packages \
    && rm -rf /var/lib/apt/lists/* /tmp/packages \
    && useradd --uid 10001 --create-home --home-dir /var/lib/remora remora
COPY --from=build /src/build/bin/remora-server /src/build/bin/remora /usr/local/bin/
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001
WORKDIR /var/lib/remora
EXPOSE 7400 7401
ENTRYPOINT ["remora-server"]
