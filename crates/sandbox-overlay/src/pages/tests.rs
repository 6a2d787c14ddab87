use std::collections::BTreeMap;
use std::fs;

use cap_std::fs::Dir;

use super::*;

type Map = PagedMap<u64, Blob>;
type Model = BTreeMap<u64, Vec<u8>>;

struct Folder {
    scratch: tempfile::TempDir,
    dir: Dir,
}

impl Folder {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let dir = Dir::open_ambient_dir(&scratch, cap_std::ambient_authority()).unwrap();
        Self { scratch, dir }
    }

    fn path(&self) -> std::path::PathBuf {
        self.scratch.path().join("state")
    }

    fn destination<'a>(&'a self, earlier: Option<&'a Checkpoint>) -> Destination<'a> {
        Destination {
            dir: &self.dir,
            name: "state",
            earlier,
            syncs_new_file: false,
        }
    }

    fn save(&self, map: &Map, earlier: Option<&Checkpoint>, size: u64) -> Checkpoint {
        let destination = self.destination(earlier);
        destination.save(size, &|out| map.write(out)).unwrap()
    }

    fn open(&self) -> io::Result<(Map, Checkpoint)> {
        let saved = Checkpoint::open(&fs::File::open(self.path())?)?;
        let saved = saved.ok_or(io::ErrorKind::InvalidData)?;
        Ok((saved.read(Map::read)?, saved))
    }

    fn size(&self) -> u64 {
        self.path().metadata().unwrap().len()
    }
}

fn content(map: &Map) -> Result<Model, Unreadable> {
    let pair = |(key, blob): (&u64, &Blob)| Ok((*key, blob.bytes()?.to_vec()));
    map.iter().map(|entry| entry.and_then(pair)).collect()
}

fn filled(count: u64) -> Map {
    let mut map = Map::default();
    for key in 0..count {
        let bytes = key.to_string().into_bytes();
        map.insert(key, Blob::new(bytes)).unwrap();
    }
    map
}

#[test]
fn it_behaves_as_an_ordered_map_across_saves() {
    let folder = Folder::new();
    let mut random = fastrand::Rng::with_seed(1);
    let mut map = Map::default();
    let mut model = Model::new();
    let mut saved = None;
    let mut clones = Vec::new();
    for round in 0..24 {
        // It grows to three levels, shrinks to nothing, and grows again.
        let removals = if (10..16).contains(&round) { 10 } else { 2 };
        for _ in 0..400 {
            let key = random.u64(..5000);
            if random.u8(..10) < removals {
                let present = model.range(key..).next().or(model.first_key_value());
                let key = present.map_or(key, |(key, _)| *key);
                let removed = map.remove(&key).unwrap();
                assert_eq!(removed.is_some(), model.remove(&key).is_some());
            } else if let Some(blob) = map.get_mut(&key).unwrap() {
                blob.edit(|bytes| bytes.push(round)).unwrap();
                model.get_mut(&key).unwrap().push(round);
            } else {
                map.insert(key, Blob::new(vec![round])).unwrap();
                model.insert(key, vec![round]);
            }
        }
        let start = random.u64(..5000);
        let next = map.iter_from(|key| *key < start).next();
        let expected = model.range(start..).next().map(|(key, _)| key);
        assert_eq!(next.map(|entry| entry.unwrap().0), expected);
        assert_eq!(map.len(), model.len());

        let size = if round % 5 == 4 { 0 } else { u64::MAX };
        saved = Some(folder.save(&map, saved.as_ref(), size));
        assert_eq!(content(&folder.open().unwrap().0).unwrap(), model);
        if random.bool() {
            let opened = folder.open().unwrap();
            map = opened.0;
            saved = Some(opened.1);
        }
        clones.push((map.clone(), model.clone()));
    }
    // Their files have long been replaced.
    for (clone, model) in clones {
        assert_eq!(content(&clone).unwrap(), model);
    }
}

#[test]
fn a_save_writes_only_what_has_changed() {
    let folder = Folder::new();
    folder.save(&filled(20_000), None, u64::MAX);
    let whole = folder.size();
    let (mut map, saved) = folder.open().unwrap();
    map.insert(7, Blob::new(b"new".to_vec())).unwrap();
    let saved = folder.save(&map, Some(&saved), whole);
    assert!(folder.size() - whole < 2000);

    folder.save(&filled(1), Some(&saved), 100);
    assert!(folder.size() < 100);
}

#[test]
fn a_save_that_is_cut_anywhere_leaves_the_earlier_state() {
    let folder = Folder::new();
    let mut map = filled(40);
    let saved = folder.save(&map, None, u64::MAX);
    let before = fs::read(folder.path()).unwrap();
    let expected = content(&map).unwrap();
    map.insert(99, Blob::new(vec![1; 10])).unwrap();
    folder.save(&map, Some(&saved), u64::MAX);
    let after = fs::read(folder.path()).unwrap();

    // The head is written last.
    for end in (before.len()..=after.len()).step_by(17) {
        fs::write(folder.path(), [&before, &after[before.len()..end]].concat()).unwrap();
        let (mut map, saved) = folder.open().unwrap();
        assert_eq!(content(&map).unwrap(), expected);
        map.remove(&0).unwrap();
        folder.save(&map, Some(&saved), u64::MAX);
        assert_eq!(content(&folder.open().unwrap().0), content(&map));
    }
}

#[test]
fn a_failed_save_leaves_the_file_and_loses_no_page() {
    let folder = Folder::new();
    let mut map = filled(40);
    let saved = folder.save(&map, None, u64::MAX);
    let before = fs::read(folder.path()).unwrap();
    map.insert(99, Blob::new(vec![1; 10])).unwrap();
    for size in [0, u64::MAX] {
        let failed = folder.destination(Some(&saved)).save(size, &|out| {
            map.write(out)?;
            Err(io::ErrorKind::StorageFull.into())
        });
        assert!(failed.is_err());
        assert_eq!(fs::read(folder.path()).unwrap(), before);
        assert_eq!(folder.dir.entries().unwrap().count(), 1);
    }
    folder.save(&map, Some(&saved), u64::MAX);
    assert_eq!(content(&folder.open().unwrap().0), content(&map));
}

#[test]
fn every_damaged_byte_is_noticed() {
    let folder = Folder::new();
    folder.save(&filled(34), None, u64::MAX);
    let whole = fs::read(folder.path()).unwrap();
    let read = || io::Result::Ok(content(&folder.open()?.0)?);
    assert!(read().is_ok());
    for at in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 4;
        fs::write(folder.path(), damaged).unwrap();
        assert!(read().is_err(), "{at}");
    }
    fs::write(folder.path(), &whole[..whole.len() - 1]).unwrap();
    assert_eq!(read().unwrap_err().to_string(), "it is cut short");
}

#[test]
fn a_second_name_of_the_file_keeps_its_state() {
    let folder = Folder::new();
    let saved = folder.save(&filled(3), None, u64::MAX);
    let before = fs::read(folder.path()).unwrap();
    folder
        .dir
        .hard_link("state", &folder.dir, "backup")
        .unwrap();
    folder.save(&filled(4), Some(&saved), u64::MAX);
    assert_eq!(folder.dir.read("backup").unwrap(), before);
    assert_eq!(folder.open().unwrap().0.len(), 4);
}

#[test]
fn a_page_that_is_named_again_and_again_is_not_loaded_without_end() {
    let folder = Folder::new();
    let blob = Blob::new(vec![0; 100_000]);
    let mut map = Map::default();
    map.insert(0, blob.clone()).unwrap();
    let saved = folder.save(&map, None, u64::MAX);
    for key in 1..200 {
        map.insert(key, blob.clone()).unwrap();
    }
    folder.save(&map, Some(&saved), u64::MAX);
    let (map, saved) = folder.open().unwrap();
    assert_eq!(content(&map), Err(Unreadable));
    let fault = saved.take_fault().unwrap();
    assert_eq!(fault.to_string(), "it holds more than it says");
}
