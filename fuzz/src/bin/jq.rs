//! See [`vbash_fuzz::jq`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| vbash_fuzz::jq(input));
