//! See [`vbash_fuzz::bc`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| vbash_fuzz::bc(input));
