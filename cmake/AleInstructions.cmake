# qrush_adapt_instructions(source folder)
# ALE's 6502 instructions are the cases of a switch inside its processor class. This rewrites them
# for the loop in src/env/atari/core/cpu.cpp, as ale_instructions.inc, and lists them in
# ale_opcodes.inc. What each instruction does is left as it is.
function(qrush_adapt_instructions source folder)
  file(READ ${source} code)
  string(REGEX REPLACE "case (0x..):" "QRUSH_OPCODE(\\1)" code "${code}")
  string(REPLACE "break;" "QRUSH_END_INSTRUCTION" code "${code}")

  # The bytes after an opcode need no look-up of their own.
  string(REGEX REPLACE "= [^;\n]*peek\\(PC\\)[^;]*" "= processor.operand_word()" code "${code}")
  string(REGEX REPLACE "(= |\\()peek\\(PC\\+\\+" "\\1processor.operand_byte(PC++" code "${code}")
  string(REGEX REPLACE "(= PC\\+\\+;[^;]*)peek" "\\1processor.operand_byte" code "${code}")

  string(REGEX REPLACE "(peek|poke)\\(" "processor.\\1(" code "${code}")
  string(REPLACE "PS(" "processor.status(" code "${code}")
  string(REPLACE "mySystem->incrementCycles" "processor.cycle += " code "${code}")
  string(REPLACE "mySystemCyclesPerProcessorCycle" "1" code "${code}")
  string(REPLACE "ourBCDTable" "M6502::ourBCDTable" code "${code}")
  file(CONFIGURE OUTPUT ${folder}/ale_instructions.inc CONTENT "@code@" @ONLY)

  string(REGEX MATCHALL "QRUSH_OPCODE\\(0x..\\)" opcodes "${code}")
  list(JOIN opcodes "\n" opcodes)
  file(CONFIGURE OUTPUT ${folder}/ale_opcodes.inc CONTENT "${opcodes}\n")
endfunction()
