//! See [`vbash_fuzz::sed`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| vbash_fuzz::sed(input));
