# CPack reads this each time it runs: the packages' revision, and what they need beyond the system's
# libraries, which dpkg-shlibdeps finds.

# With the time as their revision, apt takes later packages of one version as an upgrade.
string(TIMESTAMP CPACK_DEBIAN_PACKAGE_RELEASE %Y%m%d%H%M%S UTC)

# The server's library takes its messages from libremora, or from the command that opens it. So all
# three must come from one build.
set(same "(= ${CPACK_PACKAGE_VERSION}-${CPACK_DEBIAN_PACKAGE_RELEASE})")
set(client "${CPACK_DEBIAN_CLIENT_LIBRARY_PACKAGE_NAME} ${same}")
set(server "${CPACK_DEBIAN_SERVER_LIBRARY_PACKAGE_NAME} ${same}")

set(CPACK_DEBIAN_SERVER_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_SERVER_PACKAGE_SUGGESTS "remora-tools, nvidia-modprobe")
set(CPACK_DEBIAN_TOOLS_PACKAGE_DEPENDS ${server})
set(CPACK_DEBIAN_TOOLS_PACKAGE_RECOMMENDS "mesa-vulkan-drivers | vulkan-icd, ca-certificates")
set(CPACK_DEBIAN_CLIENT_LIBRARY_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_SERVER_LIBRARY_PACKAGE_DEPENDS ${client})
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS "${client}, ${server}, libvulkan-dev, glslc")
