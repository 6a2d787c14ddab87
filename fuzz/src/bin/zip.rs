//! See [`vbash_fuzz::zip`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| vbash_fuzz::zip(input));
