# cmake -DOUTPUT=FILE -DSOURCES=A;B -P hash_sources.cmake
# Writes one hash of the sources' contents, as a C string literal.
set(hashes)
foreach(source IN LISTS SOURCES)
  file(SHA256 ${source} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 hash "${hashes}")
file(WRITE ${OUTPUT} "\"${hash}\"\n")
