AVR_FLAGS = -mmcu=atmega328p -DF_CPU=16000000UL -Os -std=c99 -Wall -Wextra -Werror

firmware.elf: src/main.c generated/cooler.c $(wildcard generated/*.h)
	avr-gcc $(AVR_FLAGS) -Igenerated -o $@ $(filter %.c,$^)

# Not a step of the build: the generated C is reviewed and committed like any other source.
generate:
	fuzzyforge generate cooler.toml -o generated

verify:
	fuzzyforge verify cooler.toml --code generated --junit verify.xml

.PHONY: generate verify
