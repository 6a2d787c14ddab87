//! See [`vbash_fuzz::yaml`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| vbash_fuzz::yaml(input));
