//! See [`vbash_fuzz::awk`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| vbash_fuzz::awk(input));
