//! One edit of the project, as either side makes it.

use std::fs;
use std::io::Write;

use super::world::{World, lines_at};

pub const PATHS: [&str; 12] = [
    "a", "b", "c", "d", "d/x", "d/y", "d/s", "d/s/z", "e", "e/x", "e/s", "e/s/z",
];

#[derive(Debug)]
pub enum Edit {
    Write(&'static str, String),
    Append(&'static str, String),
    Remove(&'static str),
    Move(&'static str, &'static str),
    MakeFolder(&'static str),
    /// It replaces a file by one with the same content.
    Rewrite(&'static str),
}

impl World {
    pub fn path(&mut self) -> &'static str {
        PATHS[self.random.usize(..PATHS.len())]
    }

    pub fn edit(&mut self) -> Edit {
        let path = self.path();
        match self.random.u8(..12) {
            0..2 => Edit::Write(path, self.new_name("line")),
            2..5 => Edit::Append(path, self.new_name("line")),
            5..7 => Edit::Remove(path),
            7..10 => Edit::Move(path, self.path()),
            10 => Edit::MakeFolder(path),
            _ => Edit::Rewrite(path),
        }
    }

    pub fn edit_on_host(&mut self) {
        if self.random.u8(..7) == 0 {
            return self.swap_folder_in();
        }
        let edit = self.edit();
        self.history.push(format!("host: {edit:?}"));
        let at = |path| self.project.join(path);
        let doomed = edit.target().map(|path| lines_at(&at(path)));
        let done = match &edit {
            Edit::Write(path, line) => fs::write(at(path), format!("{line}\n")),
            Edit::Append(path, line) => {
                let file = fs::File::options().append(true).create(true).open(at(path));
                file.and_then(|mut file| writeln!(file, "{line}"))
            }
            Edit::Remove(path) => {
                fs::remove_file(at(path)).or_else(|_| fs::remove_dir_all(at(path)))
            }
            Edit::Move(from, to) if from == to => return,
            Edit::Move(from, to) => fs::rename(at(from), at(to)),
            Edit::MakeFolder(path) => fs::create_dir_all(at(path)),
            Edit::Rewrite(path) => {
                fs::copy(at(path), at("saved")).and_then(|_| fs::rename(at("saved"), at(path)))
            }
        };
        if done.is_err() {
            return;
        }
        for line in doomed.unwrap_or_default() {
            self.lines.remove(&line);
        }
        if let Edit::Write(_, line) | Edit::Append(_, line) = edit {
            self.lines.insert(line);
        }
    }

    /// Makes the folder that `swap_folder_in` takes. Its files are older than the next call.
    pub fn prepare_outside(&mut self) {
        if !self.outside.exists() {
            for name in ["x", "z", "s/z"] {
                self.write_new(&self.outside.join(name));
            }
        }
    }

    fn swap_folder_in(&mut self) {
        self.prepare_outside();
        let name = ["d", "d/s", "e"][self.random.usize(..3)];
        let place = self.project.join(name);
        if !place.parent().unwrap().is_dir() {
            return;
        }
        self.history
            .push(format!("host: swap another folder in for {name}"));
        for line in lines_at(&place) {
            self.lines.remove(&line);
        }
        let old = self.outside.with_extension("old");
        fs::create_dir(&old).unwrap();
        fs::rename(&place, old.join("old")).ok();
        fs::rename(&self.outside, &place).unwrap();
        fs::remove_dir_all(old).unwrap();
    }
}

impl Edit {
    /// What it destroys.
    fn target(&self) -> Option<&'static str> {
        match self {
            Self::Write(path, _) | Self::Remove(path) | Self::Move(_, path) => Some(path),
            _ => None,
        }
    }

    /// The command that prints the lines which it is about to remove, and the one that makes it.
    /// The first waits for an answer, since a kill may lose output. The second prints `+LINE` for a
    /// line that it has written.
    pub fn commands(&self) -> [String; 2] {
        let look = match self.target() {
            Some(path) => format!("grep -rh . {path}; echo looked; read || exit"),
            None => ":".into(),
        };
        let act = match self {
            Self::Write(path, line) => format!("echo {line} > {path} && echo +{line}"),
            Self::Append(path, line) => format!("echo {line} >> {path} && echo +{line}"),
            Self::Remove(path) => format!("rm -r {path}"),
            Self::Move(from, to) => format!("mv -T {from} {to}"),
            Self::MakeFolder(path) => format!("mkdir -p {path}"),
            Self::Rewrite(path) => format!("sed -i s/nothing// {path}"),
        };
        [look, act]
    }
}
