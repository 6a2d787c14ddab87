//! The files API.

use std::io::ErrorKind;

use sandbox_core::{Access, ByteSize, Error, FileKind, Policy, Result};

use crate::{contract, printed};

fn failure<T: std::fmt::Debug>(result: Result<T>) -> ErrorKind {
    match result {
        Err(Error::Io { source, .. }) => source.kind(),
        other => panic!("{other:?}"),
    }
}

contract! {
    fn the_caller_and_commands_see_the_same_files(backend) {
        let mut sandbox = backend.open();
        sandbox.files().write(b"/tmp/new/in.bin", b"\0\xff\r\n").unwrap();
        printed(&mut *sandbox, "cd /tmp/new; cat in.bin in.bin > 'é out'; chmod 640 'é out'; ln -s in.bin link; mkdir sub");

        let files = sandbox.files();
        assert_eq!(files.read("é out".as_bytes()).unwrap(), b"\0\xff\r\n\0\xff\r\n");
        assert_eq!(files.read(b"link").unwrap(), b"\0\xff\r\n");
        assert_eq!(files.list(b".").unwrap(), ["in.bin", "link", "sub", "é out"].map(str::as_bytes));
        let info = files.info("é out".as_bytes()).unwrap();
        assert_eq!((info.kind, info.size, info.mode), (FileKind::File, 8, 0o640));
        assert_eq!([b"link", b"sub/"].map(|path| files.info(path).unwrap().kind), [FileKind::Symlink, FileKind::Directory]);
    }

    fn folders_are_made_and_removed(backend) {
        let mut sandbox = backend.open();
        let files = sandbox.files();
        assert_eq!(failure(files.create_dir(b"/tmp/a/b", false)), ErrorKind::NotFound);
        files.create_dir(b"/tmp/a/b", true).unwrap();
        files.create_dir(b"/tmp/a/b", true).unwrap();
        assert_eq!(failure(files.create_dir(b"/tmp/a/b", false)), ErrorKind::AlreadyExists);
        assert_eq!(failure(files.read(b"/tmp/a")), ErrorKind::IsADirectory);
        assert_eq!(failure(files.remove(b"/tmp/a", false)), ErrorKind::DirectoryNotEmpty);
        files.remove(b"/tmp/a", true).unwrap();
        assert_eq!(failure(files.info(b"/tmp/a")), ErrorKind::NotFound);
    }

    fn a_file_in_a_folders_place_is_named_as_the_cause(backend) {
        let mut sandbox = backend.open();
        let files = sandbox.files();
        files.write(b"/tmp/f", b"x").unwrap();
        assert_eq!(failure(files.write(b"/tmp/f/child", b"y")), ErrorKind::NotADirectory);
        assert_eq!(failure(files.rewrite(b"/tmp/f/a/b", b"y")), ErrorKind::NotADirectory);
        assert_eq!(failure(files.create_dir(b"/tmp/f/child", true)), ErrorKind::NotADirectory);
        assert_eq!(failure(files.create_dir(b"/tmp/f", true)), ErrorKind::AlreadyExists);
    }

    fn a_file_larger_than_the_memory_limit_is_not_read_whole(backend) {
        let folder = tempfile::tempdir().unwrap();
        for (name, size) in [("large", 200 << 20), ("huge", 100 << 30)] {
            std::fs::File::create(folder.path().join(name)).unwrap().set_len(size).unwrap();
        }
        let policy = Policy::new().workspace(folder.path(), Access::ReadOnly);
        let mut limited = backend.with(policy.clone().max_memory(ByteSize::mib(100)));
        assert_eq!(failure(limited.files().read(b"large")), ErrorKind::OutOfMemory);

        let mut usual = backend.with(policy);
        assert_eq!(usual.files().read(b"large").unwrap().len(), 200 << 20);
        assert_eq!(failure(usual.files().read(b"huge")), ErrorKind::OutOfMemory);
    }

    fn a_named_pipe_does_not_block_the_caller(backend) {
        let mut sandbox = backend.open();
        printed(&mut *sandbox, "mkfifo /tmp/pipe");
        assert!(sandbox.files().read(b"/tmp/pipe").is_err());
        assert!(sandbox.files().write(b"/tmp/pipe", b"x").is_err());
    }
}
