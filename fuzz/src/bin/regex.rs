//! See [`vbash_fuzz::regex`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| vbash_fuzz::regex(input));
