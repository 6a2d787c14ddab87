//! The tools `read_file`, `write_file` and `edit_file`.

use std::fs;

use sandbox::tools::Tool;
use sandbox::{Access, CancelHandle, Config, Handle, Result, Sandbox};
use serde_json::{Value, json};

use super::{call, on_every_backend};
use crate::{assert_mentions, from_json, open, printed};

on_every_backend!(
    a_file_is_read_page_by_page,
    an_endless_line_is_cut,
    what_is_not_text_is_refused,
    an_edit_keeps_the_mode_and_the_links,
    a_masked_view_is_never_written_back,
);

fn read(sandbox: &mut Handle, arguments: Value) -> Result<String> {
    Ok(call(sandbox, Tool::ReadFile, arguments)?.text)
}

fn edit(sandbox: &mut Handle, path: &str, old: &str, new: &str) -> Result<String> {
    let arguments = json!({"path": path, "old_text": old, "new_text": new});
    Ok(call(sandbox, Tool::EditFile, arguments)?.text)
}

fn a_file_is_read_page_by_page(config: Config) {
    let mut sandbox = open(config);
    let whole = printed(&mut sandbox, "cd /tmp; : > empty; seq 20000 | tee a");
    let mut pages = String::new();
    let mut offset = "1".to_owned();
    loop {
        let text = read(&mut sandbox, json!({"path": "a", "offset": offset})).unwrap();
        let Some((page, note)) = text.split_once('[') else {
            pages += &text;
            break;
        };
        pages += page;
        offset = note.rsplit(' ').next().unwrap().replace(']', "");
    }
    assert_eq!(pages, whole);

    assert_eq!(
        read(&mut sandbox, json!({"path": "a", "offset": 7, "limit": 2})).unwrap(),
        "7\n8\n[lines 7-8 of 20000; to read on, pass offset 9]"
    );
    assert_eq!(read(&mut sandbox, json!({"path": "empty"})).unwrap(), "");
    let past = read(&mut sandbox, json!({"path": "a", "offset": 20001}));
    assert_mentions(past.unwrap_err(), "which has 20000 lines");
    let zero = read(&mut sandbox, json!({"path": "a", "offset": 0}));
    assert_mentions(zero.unwrap_err(), "offset: 0 is not a whole number from 1");
}

fn an_endless_line_is_cut(config: Config) {
    let project = tempfile::tempdir().unwrap();
    let path = project.path().join("huge");
    fs::write(&path, "first\n").unwrap();
    let file = fs::File::options().write(true).open(path).unwrap();
    file.set_len(10 << 30).unwrap();
    let config = from_json(json!({"max-memory": "64M"})).over(config);
    let mut sandbox = open(config.workspace(project.path(), Access::ReadWrite));

    assert_eq!(
        read(&mut sandbox, json!({"path": "huge"})).unwrap(),
        "first\n[lines 1-1; to read on, pass offset 2]"
    );
    let text = read(&mut sandbox, json!({"path": "huge", "offset": 2})).unwrap();
    assert_mentions(
        text,
        "cut after 30000 bytes; for its rest, use tail -c +30007",
    );
    let refused = edit(&mut sandbox, "huge", "first", "1").unwrap_err();
    assert_mentions(refused, "more than 16777216 bytes");

    let cancel = CancelHandle::new();
    cancel.cancel();
    let arguments = serde_json::from_value(json!({"path": "huge", "offset": 3})).unwrap();
    let stopped = Tool::ReadFile.call(&mut sandbox, arguments, &cancel);
    assert_mentions(stopped.unwrap_err(), "cancelled");
}

fn what_is_not_text_is_refused(config: Config) {
    let mut sandbox = open(config);
    printed(&mut sandbox, r"cd /tmp; printf 'caf\xe9' > a; mkfifo pipe");
    for (path, cause) in [
        ("a", "not UTF-8 text (at byte 3)"),
        ("pipe", "not a regular file"),
        ("/dev/zero", "not a regular file"),
        ("/tmp", "Is a directory"),
        ("missing", "No such file"),
        ("~/a", "~ is not expanded"),
    ] {
        assert_mentions(
            read(&mut sandbox, json!({"path": path})).unwrap_err(),
            cause,
        );
        assert_mentions(edit(&mut sandbox, path, "caf", "").unwrap_err(), cause);
    }
}

#[test]
fn images_are_known_by_their_content() {
    let mut sandbox = open(Config::new());
    let mut show = |content: &[u8]| {
        sandbox.files().write(b"a.txt", content).unwrap();
        call(&mut sandbox, Tool::ReadFile, json!({"path": "a.txt"}))
    };
    for (start, media_type) in [
        (&b"\x89PNG\r\n\x1a\n"[..], "image/png"),
        (b"\xff\xd8\xff\xe0", "image/jpeg"),
        (b"GIF89a\x01\0", "image/gif"),
        (b"RIFF\x10\0\0\0WEBPVP8 ", "image/webp"),
    ] {
        let content = [start, &[7; 200_000]].concat();
        let image = show(&content).unwrap().image.unwrap();
        assert_eq!(image.media_type, media_type);
        assert!(image.bytes == content);
    }
    assert!(show(b"GIF89a is a format\n").unwrap().image.is_none());
    let huge = [&b"\xff\xd8\xff"[..], &vec![0; 5 << 20]].concat();
    assert_mentions(show(&huge).unwrap_err(), "too large to show");
}

#[test]
fn an_edit_changes_only_what_it_matches() {
    let mut sandbox = open(Config::new());
    for (before, old, new, after) in [
        ("a.*b\n", ".*", "$0&\\1", "a$0&\\1b\n"),
        ("a\nb", "\nb", "", "a"),
        ("a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"),
        ("a\r\nb\r\nc", "\nb\n", "\n", "a\r\nc"),
        ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
        ("a\r\nb\nc\r\n", "b", "x\ny", "a\r\nx\ny\nc\r\n"),
        ("a\r\nb\r\n", "a\r\n", "x\n", "x\nb\r\n"),
        ("\u{feff}é\n", "é", "è", "\u{feff}è\n"),
        ("\u{feff}a\n", "\u{feff}a", "b", "\u{feff}b\n"),
    ] {
        sandbox.files().write(b"a", before.as_bytes()).unwrap();
        edit(&mut sandbox, "a", old, new).unwrap();
        assert_eq!(printed(&mut sandbox, "cat a"), after, "{before:?}");
    }
}

#[test]
fn an_edit_that_is_in_doubt_says_why_and_changes_nothing() {
    let content = "x = 1\nif y:\n\tx = 1\naaa\n";
    let mut sandbox = open(Config::new().file("a", content));
    for (old, cause) in [
        ("x = 1", "2 matches, at lines 1, 3"),
        ("aa", "2 matches, at lines 4, 4"),
        ("if y:\n    x", "line 2 differs from it only in white space"),
        ("if y:\nz", "its first line is at line 2"),
        ("z", "was not found"),
        ("", "is empty"),
        ("new", "are the same"),
    ] {
        assert_mentions(edit(&mut sandbox, "a", old, "new").unwrap_err(), cause);
    }
    assert_eq!(printed(&mut sandbox, "cat a"), content);

    let all = json!({"path": "a", "old_text": "x", "new_text": "xx", "replace_all": true});
    let reply = call(&mut sandbox, Tool::EditFile, all).unwrap();
    assert_eq!(reply.text, "Edited a: replaced 2 matches, at lines 1, 3.");
    assert_eq!(printed(&mut sandbox, "cat a"), content.replace('x', "xx"));
}

fn an_edit_keeps_the_mode_and_the_links(config: Config) {
    let project = tempfile::tempdir().unwrap();
    let mut sandbox = open(config.workspace(project.path(), Access::ReadWrite));
    let script = "echo a long line > a; chmod 750 a; ln a hard; ln -s a soft";
    printed(&mut sandbox, script);
    edit(&mut sandbox, "soft", "long", "much longer").unwrap();
    edit(&mut sandbox, "soft", "a much longer ", "").unwrap();
    let shown = printed(&mut sandbox, "stat -c %a a; readlink soft; cat hard");
    assert_eq!(shown, "750\na\nline\n");
}

fn a_masked_view_is_never_written_back(config: Config) {
    let project = tempfile::tempdir().unwrap();
    let settings = "color=true\n//registry.test/:_authToken=fake-token\n";
    let config = config.workspace(project.path(), Access::ReadWrite);
    for name in [".env", ".npmrc"] {
        let path = project.path().join(name);
        fs::write(&path, settings).unwrap();
        let refused = edit(&mut open(config.clone()), name, "true", "false").unwrap_err();
        assert_mentions(refused, "`allow-write`");
        assert_eq!(fs::read_to_string(&path).unwrap(), settings);

        let mut granted = open(config.clone().allow_write(&path));
        edit(&mut granted, name, "true", "false").unwrap();
        let edited = fs::read_to_string(&path).unwrap();
        assert_eq!(edited, settings.replace("true", "false"));
    }
}

#[test]
fn a_limit_leaves_the_old_content() {
    let project = tempfile::tempdir().unwrap();
    fs::write(project.path().join("a"), "old").unwrap();
    let config = from_json(json!({"max-memory": "1M", "max-disk": "1M"}));
    let config = config.workspace(project.path(), Access::ReadWrite);
    let mut sandbox = open(config.file("/tmp/a", "old"));
    let huge = "x".repeat(2 << 20);
    for path in ["a", "/tmp/a"] {
        let edited = edit(&mut sandbox, path, "old", &huge);
        assert_mentions(edited.unwrap_err(), "limit");
        let arguments = json!({"path": path, "content": huge});
        let written = call(&mut sandbox, Tool::WriteFile, arguments);
        assert_mentions(written.unwrap_err(), "limit");
        assert_eq!(sandbox.files().read(path.as_bytes()).unwrap(), b"old");
    }
}
