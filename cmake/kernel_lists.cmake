# Every src/**/kernel_list.hpp becomes one translation unit for each back end.
file(GLOB_RECURSE kernelLists CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src
  ${PROJECT_SOURCE_DIR}/src/kernel_list.hpp)

# The identifier for a list: stages/fit/kernel_list.hpp gives stages_fit.
function(kernel_list_name list result)
  get_filename_component(folder ${list} DIRECTORY)
  string(MAKE_C_IDENTIFIER ${folder} name)
  set(${result} ${name} PARENT_SCOPE)
endfunction()

# Writes one source file for each list, which includes the list and then the back end's `entries` header.
function(write_kernel_sources variant extension entries result)
  set(sources "")
  foreach(list ${kernelLists})
    kernel_list_name(${list} name)
    set(source ${generatedDir}/${variant}/${name}.${extension})
    file(CONFIGURE OUTPUT ${source} CONTENT
      "#define DL_LIST_NAME ${name}\n#include \"${list}\"\n#include \"${entries}\"\n")
    list(APPEND sources ${source})
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Replaces the sources in the variable `sources` by one, `united`, that includes them all.
function(unite_kernel_sources united sources)
  list(TRANSFORM ${sources} REPLACE ".+" "#include \"\\0\"\n#undef DL_LIST_NAME\n#undef DL_KERNEL_LIST\n")
  list(JOIN ${sources} "" content)
  file(CONFIGURE OUTPUT ${united} CONTENT "${content}")
  set(${sources} ${united} PARENT_SCOPE)
endfunction()

# The body of a macro that applies LIST to each list's identifier.
function(kernel_list_entries result)
  set(entries "")
  foreach(list ${kernelLists})
    kernel_list_name(${list} name)
    string(APPEND entries " LIST(${name})")
  endforeach()
  set(${result} "${entries}" PARENT_SCOPE)
endfunction()

kernel_list_entries(listEntries)
file(CONFIGURE OUTPUT ${generatedDir}/kernel_lists.hpp CONTENT
  "#pragma once\n#define DL_KERNEL_LISTS(LIST)${listEntries}\n")
