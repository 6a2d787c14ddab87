//! The old forms `-j1 FIELD`, `-j2 FIELD` and `-o FIELD FIELD...`, which leave more than two operands.

use bstr::ByteVec;
use vbash_toolkit::framework::prelude::*;

const OPTIONS_WITH_VALUE: [&[u8]; 8] = [b"-1", b"-2", b"-a", b"-e", b"-j", b"-o", b"-t", b"-v"];

pub(super) fn rewrite(args: &mut [Vec<u8>]) -> Result<()> {
    let operands = operand_places(args);
    // The last two are the files.
    let surplus = &operands[..operands.len().saturating_sub(2)];
    for &place in surplus {
        tick_bytes(args.len())?;
        let Some(previous) = place.checked_sub(1) else {
            continue;
        };
        match &args[previous][..] {
            &[b'-', b'j', file @ (b'1' | b'2')] => args[previous] = vec![b'-', file],
            _ if follows_format(&args[..place]) => args[place].insert_str(0, "-o"),
            _ => {}
        }
    }
    Ok(())
}

fn is_option(arg: &[u8]) -> bool {
    matches!(arg, [b'-', _, ..])
}

fn follows_format(before: &[Vec<u8>]) -> bool {
    let last_option = before.iter().rfind(|arg| is_option(arg));
    last_option.is_some_and(|option| option.starts_with(b"-o"))
}

fn operand_places(args: &[Vec<u8>]) -> Vec<usize> {
    let mut places = Vec::new();
    let mut rest = args.iter().enumerate();
    while let Some((place, arg)) = rest.next() {
        if arg == b"--" {
            places.extend(place + 1..args.len());
            break;
        }
        if OPTIONS_WITH_VALUE.contains(&&arg[..]) {
            rest.next();
        } else if !is_option(arg) {
            places.push(place);
        }
    }
    places
}
