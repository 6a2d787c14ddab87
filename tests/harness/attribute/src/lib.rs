//! The `#[test]` attribute of the crate `harness`.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

/// Registers a function as a test: `#[test]`, or `#[test(needs = [BWRAP, program("git")])]`.
#[proc_macro_attribute]
pub fn test(arguments: TokenStream, function: TokenStream) -> TokenStream {
    let name = function
        .clone()
        .into_iter()
        .skip_while(|token| token.to_string() != "fn")
        .nth(1)
        .expect("#[test] belongs on a function");
    let mut input = TokenStream::from(name);
    input.extend(arguments);

    let mut output = function;
    output.extend("::harness::register!".parse::<TokenStream>().unwrap());
    output.extend([TokenTree::from(Group::new(Delimiter::Brace, input))]);
    output
}
