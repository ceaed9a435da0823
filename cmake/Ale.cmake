# The Arcade Learning Environment, patched, as the object library `ale`, and its ROMs.

set(ale_patch ${CMAKE_CURRENT_LIST_DIR}/ale.patch)
function(qrush_adapt_ale)
  execute_process(COMMAND ${PATCH_PROGRAM} --silent --strip=1 --input=${ale_patch}
                  WORKING_DIRECTORY ${ale_root}/src/ale COMMAND_ERROR_IS_FATAL ANY)
endfunction()

qrush_fetch_source_distribution(ale-py 0.12.1 ale_py-0.12.1.tar.gz
  c503d574c5983e1063b451201ccb779d935919c0f6bf116fb0f4f8aa4c86d249 ale_root
  qrush_adapt_ale ${ale_patch})
set(ale_source ${ale_root}/src/ale)

include(AleInstructions)
qrush_adapt_instructions(${ale_source}/emucore/M6502Low.ins ${ale_root}/src)

# ALE's own build takes a minute, forces link-time optimisation on its users and installs itself.
# Three translation units take a fraction of that, and calls between the chips still inline.
file(GLOB ale_chips ${ale_source}/emucore/*.cxx)
file(GLOB ale_games ${ale_source}/games/*.cpp ${ale_source}/games/supported/*.cpp)
file(GLOB ale_setup ${ale_source}/*.cpp ${ale_source}/common/*.c?? ${ale_source}/environment/*.cpp)
list(FILTER ale_setup EXCLUDE REGEX /DynamicLoad.cpp$)  # Only its window needs it.
foreach(group chips games setup)
  set_source_files_properties(${ale_${group}} PROPERTIES UNITY_GROUP ${group})
endforeach()
# Its header closes two namespaces outside the include guard.
set_source_files_properties(${ale_source}/emucore/NullDev.cxx
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
configure_file(${ale_source}/version.hpp.in ${ale_root}/src/version.hpp)

add_library(ale OBJECT ${ale_chips} ${ale_games} ${ale_setup})
set_target_properties(ale PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_MODE GROUP
  CXX_VISIBILITY_PRESET hidden  # A Python process may hold ale-py's copy as well.
  COMPILE_WARNING_AS_ERROR OFF EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(ale PRIVATE -w -fno-access-control $<$<CONFIG:Release>:-O2>)
target_include_directories(ale SYSTEM PUBLIC ${ale_root}/src)
target_include_directories(ale PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ale PRIVATE ZLIB::ZLIB)

# ALE cannot score the four games that need two players.
file(GLOB ale_roms ${ale_source}/python/roms/*.bin)
list(FILTER ale_roms EXCLUDE REGEX "/(combat|joust|maze_craze|warlords)\\.bin$")
file(COPY ${ale_roms} DESTINATION ${PROJECT_BINARY_DIR}/share/qrush/roms)

list(TRANSFORM ale_roms REPLACE "^.*/(.*)\\.bin$" "\"\\1\"," OUTPUT_VARIABLE ale_game_names)
list(JOIN ale_game_names "\n" ale_game_names)
file(CONFIGURE OUTPUT ${ale_root}/src/ale_game_names.inc CONTENT "${ale_game_names}\n")
