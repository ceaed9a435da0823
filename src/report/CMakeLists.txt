qrush_layer(report
  SOURCES atari_scores.cpp curves.cpp logged_run.cpp report.cpp run_progress.cpp statistics.cpp
  USES policy
  LINKS nlohmann_json::nlohmann_json)
qrush_embed(qrush_report chart_library ${CHART_JS_FILE})
qrush_embed(qrush_report page_markup ${CMAKE_CURRENT_SOURCE_DIR}/page.html)
qrush_embed(qrush_report page_script ${CMAKE_CURRENT_SOURCE_DIR}/page.js)
