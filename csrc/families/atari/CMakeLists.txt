# The instruction sets are those of sim/atari2600.
envbatch_family(KINDS atari ALSO_FOR avx2 avx512)
