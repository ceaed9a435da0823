# qrush_adapt_instructions(source folder)
# ALE's 6502 instructions are the cases of a switch inside its processor class. This rewrites them
# for the loop in src/env/atari/core/cpu.cpp, as ale_instructions.inc, and lists them in
# ale_opcodes.inc. What each instruction does is left as it is.
function(qrush_adapt_instructions source folder)
  file(READ ${source} code)
  qrush_rewrite(code "case (0x..):" "QRUSH_OPCODE(\\1)")
  qrush_rewrite(code "break;" "QRUSH_END_INSTRUCTION")

  # The bytes after an opcode need no look-up of their own.
  qrush_rewrite(code "= [^;\n]*peek\\(PC\\)[^;]*" "= processor.operand_word()")
  qrush_rewrite(code "(= |\\()peek\\(PC\\+\\+" "\\1processor.operand_byte(PC++")
  qrush_rewrite(code "(= PC\\+\\+;[^;]*)peek" "\\1processor.operand_byte")

  qrush_rewrite(code "(peek|poke)\\(" "processor.\\1(")
  qrush_rewrite(code "PS\\(" "processor.status(")
  qrush_rewrite(code "mySystem->incrementCycles" "processor.cycle += ")
  qrush_rewrite(code "mySystemCyclesPerProcessorCycle" "1")
  qrush_rewrite(code "ourBCDTable" "M6502::ourBCDTable")
  file(CONFIGURE OUTPUT ${folder}/ale_instructions.inc CONTENT "@code@" @ONLY)

  string(REGEX MATCHALL "QRUSH_OPCODE\\(0x..\\)" opcodes "${code}")
  list(JOIN opcodes "\n" opcodes)
  file(CONFIGURE OUTPUT ${folder}/ale_opcodes.inc CONTENT "${opcodes}\n")
endfunction()
