# Run by the scripts beside it, in the directory of the accuracy programs. Adds these builds:
#   PROGRAM.plain      unoptimised, with a sled in every function
#   PROGRAM.whole      optimised, with a section for each function and all of them kept
#   PROGRAM.collected  the same objects, linked with --gc-sections

include $(ROOT)/tests/accuracy/programs.mk

FLAGS.plain := -O0 -g $(XRAY)
RUST_FLAGS.plain := $(filter-out -O,$(RUST_FLAGS.rustc)) -Z share-generics=no -C debug-assertions=no

SECTIONS := -O2 -g -w -ffunction-sections -fdata-sections -Isource
images.o: source/images.c | source/stb
	$(CLANG) $(SECTIONS) -Isource/stb -c $< -o $@
scripts.o: source/scripts.c | source/duktape
	gcc $(SECTIONS) -Isource/duktape -r $< source/duktape/duktape.c -o $@
actions.o:
	g++ $(SECTIONS) $(INCLUDES) -r $(ACTIONS:%=$(GOOGLETEST)/%) -o $@

LINKED := images scripts actions
$(LINKED:%=%.whole): %.whole: %.o
	g++ $< -lm -pthread -o $@
$(LINKED:%=%.collected): %.collected: %.o
	g++ $< -lm -pthread -Wl,--gc-sections -o $@
