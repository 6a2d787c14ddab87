//! See [`vbash_fuzz::shell`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| vbash_fuzz::shell(input));
