//! See [`vbash_fuzz::tar`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| vbash_fuzz::tar(input));
