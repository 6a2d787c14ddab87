//! See [`vbash_fuzz::git_index`].

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| vbash_fuzz::git_index(input));
