# qrush_rewrite(variable pattern replacement)
# Replaces each match of a regular expression in a dependency's source. No match is an error.
function(qrush_rewrite variable pattern replacement)
  if(NOT "${${variable}}" MATCHES "${pattern}")
    message(FATAL_ERROR "A dependency's source has no match for ${pattern}")
  endif()
  string(REGEX REPLACE "${pattern}" "${replacement}" ${variable} "${${variable}}")
  return(PROPAGATE ${variable})
endfunction()
