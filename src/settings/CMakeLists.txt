set(embed_script ${PROJECT_SOURCE_DIR}/cmake/EmbedPresets.cmake)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/preset_files.cpp)
file(GLOB presets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/presets/*/*.toml)
add_custom_command(OUTPUT ${embedded} DEPENDS ${presets} ${embed_script} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DPRESETS=${PROJECT_SOURCE_DIR}/presets -DOUTPUT=${embedded}
          -P ${embed_script})

qrush_layer(settings
  SOURCES budget.cpp
          combinations.cpp foreign_names.cpp generic_preset.cpp make_config.cpp
          offline_settings.cpp partial_config.cpp presets.cpp run_record.cpp schema.cpp
          setting_value.cpp settings.cpp settings_toml.cpp unused_settings.cpp warm_settings.cpp
          ${embedded}
  USES env io objective
  LINKS toml::toml)
