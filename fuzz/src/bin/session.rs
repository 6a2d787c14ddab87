//! See [`vbash_fuzz::session`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| vbash_fuzz::session(input));
