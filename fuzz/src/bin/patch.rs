//! See [`vbash_fuzz::patch`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| vbash_fuzz::patch(input));
