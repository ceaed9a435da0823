qrush_layer(report
  SOURCES aggregates.cpp arms.cpp atari_scores.cpp charts.cpp comparison.cpp curves.cpp escapes.cpp
          figure_files.cpp logged_run.cpp page.cpp report.cpp run_progress.cpp scale.cpp
          section.cpp statistics.cpp svg.cpp
  USES policy
  LINKS nlohmann_json::nlohmann_json)
qrush_embed(qrush_report chart_library ${CHART_JS_FILE})
qrush_embed(qrush_report page_markup ${CMAKE_CURRENT_SOURCE_DIR}/page.html)
qrush_embed(qrush_report page_script ${CMAKE_CURRENT_SOURCE_DIR}/page.js)
