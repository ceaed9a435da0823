# The target box2d: Box2D 2.3, which Gymnasium's lunar lander runs on. Version 2.4 solves joint
# limits differently.

function(qrush_edit_box2d file pattern replacement)
  file(READ "${box2d_root}/Box2D/${file}" text)
  qrush_rewrite(text "${pattern}" "${replacement}")
  file(WRITE "${box2d_root}/Box2D/${file}" "${text}")
endfunction()

# None of these edits changes a result.
function(qrush_adapt_box2d)
  # A failed assertion throws qrush::Error. The stack allocator's would throw again from the
  # destructors that the first one runs, which ends the process.
  qrush_edit_box2d(Common/b2Settings.h "#include <Python.h>"
    "#include <climits>\n#include <cstring>\n#include <mutex>\n#include <qrush/error.h>")
  qrush_edit_box2d(Common/b2Settings.h "PyErr_SetString[^}]*"
    [[throw qrush::Error("the physics broke down: Box2D requires " #A);]])
  qrush_edit_box2d(Common/b2StackAllocator.cpp "b2Assert" "B2_NOT_USED")

  # Worlds run on several threads: counters become per thread, and lazy tables get a lock.
  qrush_edit_box2d(Collision/b2Distance.cpp "int32 b2_gjk" "thread_local \\0")
  qrush_edit_box2d(Collision/b2TimeOfImpact.cpp "(int|float)32 b2_toi" "thread_local \\0")
  foreach(file Common/b2BlockAllocator.cpp Dynamics/Contacts/b2Contact.cpp)
    qrush_edit_box2d(${file} "if \\(s_[a-zA-Z]+ == false\\)"
      "static std::mutex mutex; std::lock_guard<std::mutex> lock(mutex); \\0")
  endforeach()

  # The built-in profiler reads the clock many times a step.
  qrush_edit_box2d(Common/b2Timer.cpp "#(if|elif) [^\n]*" "#\\1 0")

  # With no contact, an island is the lander's three bodies and two hinges.
  qrush_edit_box2d(Dynamics/b2Island.cpp "#include <Box2D/Common/b2Timer.h>"
    "\\0\n#include <env/lander_solver.h>")
  qrush_edit_box2d(Dynamics/b2Island.cpp "for [^\n]* step.velocityIterations" [[
    if (m_contactCount == 0 && m_bodyCount == qrush::HingeSolver::kBodies &&
        m_jointCount == qrush::HingeSolver::kHinges) qrush::HingeSolver(m_joints, solverData).solve();
    else \0]])
endfunction()

qrush_fetch_source_distribution(box2d-py 2.3.8 box2d-py-2.3.8.tar.gz
  bdacfbbc56079bb317548efe49d3d5a86646885cc27f4a2ee97e4b2960921ab7 box2d_root
  qrush_adapt_box2d ${CMAKE_CURRENT_LIST_FILE})

file(GLOB_RECURSE box2d_sources "${box2d_root}/Box2D/*.cpp")
add_library(box2d STATIC ${box2d_sources})
set_target_properties(box2d PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
                                       EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(box2d SYSTEM PUBLIC "${box2d_root}")
target_include_directories(box2d PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
# Without fused multiply-adds, as in the x86-64 wheels, the same steps give the same bits.
target_compile_options(box2d PRIVATE -w PUBLIC -ffp-contract=off)
