//! The options of `tar`.

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::{push, set};
use vbash_toolkit::mode::Mode;

use super::member::BLOCK;
use super::settings::{CACHE_TAG, Existing, Item, Operation, Settings, Tagged};
use super::writer::Dialect;

const BACKUPS: &str = ".#* *~ #*#";
const VERSION_CONTROL: &str = "CVS .cvsignore RCS SCCS .svn .git .gitignore .gitattributes .gitmodules .arch-ids \
    {arch} =RELEASE-ID =meta-update =update .bzr .bzrignore .bzrtags .hg .hgignore .hgtags _darcs";
const DIALECTS: &[(&str, Dialect)] = &[
    ("gnu", Dialect::Gnu),
    ("oldgnu", Dialect::Gnu),
    ("pax", Dialect::Pax),
    ("posix", Dialect::Pax),
    ("ustar", Dialect::Ustar),
    ("v7", Dialect::V7),
];

pub(super) const OPTIONS: OptTable<Settings> = opt_table![
    Opt::operand(|s, name| s.add(Item::Name(name.into()))),
    Opt::flag("-c --create", "create an archive", |s| {
        s.operations.push(Operation::Create)
    }),
    Opt::flag("-t --list", "list the members", |s| {
        s.operations.push(Operation::List)
    }),
    Opt::flag("-x --extract --get", "extract the members", |s| {
        s.operations.push(Operation::Extract)
    }),
    Opt::flag(
        "-d --diff --compare",
        "compare the members with files",
        |s| s.operations.push(Operation::Compare),
    ),
    Opt::flag("-r --append", "add files at the end", |s| {
        s.operations.push(Operation::Append)
    }),
    Opt::flag("-u --update", "add the files that are newer", |s| {
        s.operations.push(Operation::Update)
    }),
    Opt::flag("-A --catenate --concatenate", "add other archives", |s| {
        s.operations.push(Operation::Concatenate)
    }),
    Opt::flag("--delete", "delete members", |s| {
        s.operations.push(Operation::Delete)
    }),
    Opt::value(
        "-f --file",
        "ARCHIVE",
        "use this file, not standard input or output",
        |s, file| set(&mut s.file, file),
    ),
    Opt::value(
        "-C --directory",
        "FOLDER",
        "change to this folder",
        |s, folder| s.add(Item::Folder(folder.into())),
    ),
    Opt::value(
        "--add-file",
        "FILE",
        "an operand that may start with -",
        |s, name| s.add(Item::Name(name.into())),
    ),
    Opt::value(
        "-T --files-from",
        "FILE",
        "read names from this file",
        |s, file| s.add(Item::NameList(file.into())),
    ),
    Opt::flag("--null", "names in -T end with NUL", |s| {
        s.matching.null = true
    }),
    Opt::flag("--no-null", "they end with a newline", |s| {
        s.matching.null = false
    }),
    Opt::flag(
        "--verbatim-files-from",
        "names in -T may start with -",
        |s| s.matching.verbatim = true,
    ),
    Opt::flag("--no-verbatim-files-from", "they may not", |s| {
        s.matching.verbatim = false
    }),
    Opt::flag("--no-recursion", "do not enter folders", |s| {
        s.matching.no_recursion = true
    }),
    Opt::flag("--recursion", "enter folders", |s| {
        s.matching.no_recursion = false
    }),
    Opt::value(
        "--exclude",
        "PATTERN",
        "leave out what matches",
        |s, pattern| s.add(Item::Exclude(pattern.into())),
    ),
    Opt::value(
        "-X --exclude-from",
        "FILE",
        "read such patterns",
        |s, file| s.add(Item::ExcludeList(file.into())),
    ),
    Opt::flag(
        "--exclude-backups",
        "leave out backup and lock files",
        |s| s.exclude_all(BACKUPS),
    ),
    Opt::flag(
        "--exclude-vcs",
        "leave out the files of version control",
        |s| s.exclude_all(VERSION_CONTROL),
    ),
    Opt::value(
        "--exclude-tag",
        "FILE",
        "keep only FILE of a folder that holds it",
        |s, tag| s.tag(tag, Tagged::AllButTag),
    ),
    Opt::value(
        "--exclude-tag-under",
        "FILE",
        "keep only the folder",
        |s, tag| s.tag(tag, Tagged::Contents),
    ),
    Opt::value(
        "--exclude-tag-all",
        "FILE",
        "keep nothing of it",
        |s, tag| s.tag(tag, Tagged::Everything),
    ),
    Opt::flag("--exclude-caches", "--exclude-tag for CACHEDIR.TAG", |s| {
        s.tags.push((CACHE_TAG.into(), Tagged::AllButTag))
    }),
    Opt::flag("--exclude-caches-under", "likewise", |s| {
        s.tags.push((CACHE_TAG.into(), Tagged::Contents))
    }),
    Opt::flag("--exclude-caches-all", "likewise", |s| {
        s.tags.push((CACHE_TAG.into(), Tagged::Everything))
    }),
    Opt::flag(
        "--wildcards",
        "names are patterns, as exclusions are",
        |s| s.matching.wildcards = Some(true),
    ),
    Opt::flag("--no-wildcards", "neither are", |s| {
        s.matching.wildcards = Some(false)
    }),
    Opt::flag(
        "--anchored",
        "exclusions match from the start, as names do",
        |s| s.matching.anchored = Some(true),
    ),
    Opt::flag("--no-anchored", "both match after any slash", |s| {
        s.matching.anchored = Some(false)
    }),
    Opt::flag("--ignore-case", "match in either case", |s| {
        s.matching.ignore_case = true
    }),
    Opt::flag("--no-ignore-case", "mind case", |s| {
        s.matching.ignore_case = false
    }),
    Opt::flag(
        "--no-wildcards-match-slash",
        "wildcards do not match a slash",
        |s| s.matching.stops_at_slash = true,
    ),
    Opt::flag("--wildcards-match-slash", "they do", |s| {
        s.matching.stops_at_slash = false
    }),
    Opt::optional(
        "--occurrence",
        "NUM",
        "take only the first, or this, member of each name",
        |s, nth| {
            set(
                &mut s.occurrence,
                parse_number::<u64>(nth.unwrap_or(b"1"), "Invalid number")?,
            )
        },
    ),
    Opt::value(
        "-K --starting-file",
        "MEMBER",
        "start at this member",
        |s, name| set(&mut s.starting_file, name),
    ),
    Opt::value(
        "-N --newer --after-date",
        "DATE",
        "take only what changed after this date, or this ./FILE",
        |s, date| set(&mut s.newer, (date.to_vec(), true)),
    ),
    Opt::value(
        "--newer-mtime",
        "DATE",
        "the same, by content alone",
        |s, date| set(&mut s.newer, (date.to_vec(), false)),
    ),
    Opt::flag("-z --gzip --gunzip --ungzip", "use gzip", |s| {
        s.compressor = Some(b"gzip".into())
    }),
    Opt::flag("-j --bzip2", "use bzip2", |s| {
        s.compressor = Some(b"bzip2".into())
    }),
    Opt::flag("-J --xz", "use xz", |s| s.compressor = Some(b"xz".into())),
    Opt::flag("--zstd", "use zstd", |s| {
        s.compressor = Some(b"zstd".into())
    }),
    Opt::value(
        "-I --use-compress-program",
        "COMMAND",
        "use this, which takes -d",
        |s, command| set(&mut s.compressor, command),
    ),
    Opt::flag(
        "-a --auto-compress",
        "choose by the archive's suffix",
        |s| s.auto_compress = true,
    ),
    Opt::flag("--no-auto-compress", "do not", |s| s.auto_compress = false),
    Opt::value(
        "-H --format",
        "FORMAT",
        "write gnu, oldgnu, pax, posix, ustar or v7",
        |s, name| choose("--format", name, DIALECTS).map(|dialect| s.dialect = dialect),
    ),
    Opt::flag("--posix", "write pax", |s| s.dialect = Dialect::Pax),
    Opt::flag("--old-archive --portability", "write v7", |s| {
        s.dialect = Dialect::V7
    }),
    Opt::value(
        "-b --blocking-factor",
        "BLOCKS",
        "pad to records of this many blocks, not 20",
        |s, blocks| {
            s.set_record_size(
                u64::from(parse_number::<u32>(blocks, "Invalid blocking factor")?) * BLOCK as u64,
            )
        },
    ),
    Opt::value(
        "--to-command",
        "COMMAND",
        "give each file to this command, and make none",
        |s, command| set(&mut s.to_command, command),
    ),
    Opt::flag("--ignore-command-error", "let that command fail", |s| {
        s.ignores_command_errors = true
    }),
    Opt::flag(
        "--no-ignore-command-error",
        "count its failure as an error (the default)",
        |s| s.ignores_command_errors = false,
    ),
    Opt::optional_long(
        "--backup",
        "METHOD",
        "keep the files that members replace",
        |s, method| set(&mut s.backup, method.unwrap_or_default()),
    ),
    Opt::value(
        "--suffix",
        "SUFFIX",
        "the same, with this suffix and not ~",
        |s, suffix| {
            s.backup.get_or_insert_default();
            set(&mut s.backup_suffix, suffix)
        },
    ),
    Opt::value("--record-size", "BYTES", "the same in bytes", |s, size| {
        s.set_record_size(parse_size(size, "Invalid record size")?)
    }),
    Opt::flag(
        "-i --ignore-zeros",
        "read on after the end of an archive",
        |s| s.ignore_zeros = true,
    ),
    Opt::flag("-k --keep-old-files", "fail for a file that exists", |s| {
        s.existing = Existing::Refuse
    }),
    Opt::flag("--skip-old-files", "skip a file that exists", |s| {
        s.existing = Existing::Skip
    }),
    Opt::flag("--keep-newer-files", "skip it unless it is older", |s| {
        s.existing = Existing::KeepNewer
    }),
    Opt::flag("--overwrite", "write into it", |s| {
        s.existing = Existing::Overwrite
    }),
    Opt::flag(
        "-U --unlink-first",
        "remove it first, which is the default",
        |s| s.existing = Existing::Replace,
    ),
    Opt::flag("--recursive-unlink", "remove whole folders too", |s| {
        s.existing = Existing::RemoveTree
    }),
    Opt::flag(
        "--keep-directory-symlink",
        "keep a link that stands for a folder",
        |s| s.keep_folder_links = true,
    ),
    Opt::flag(
        "--no-overwrite-dir",
        "keep the mode of a folder that exists",
        |s| s.keep_folder_attributes = true,
    ),
    Opt::flag("--overwrite-dir", "set it", |s| {
        s.keep_folder_attributes = false
    }),
    Opt::optional(
        "--one-top-level",
        "FOLDER",
        "extract into a folder, by default named after the archive",
        |s, folder| set(&mut s.top_level, folder.unwrap_or_default()),
    ),
    Opt::flag("-O --to-stdout", "extract to standard output", |s| {
        s.to_stdout = true
    }),
    Opt::flag("-m --touch", "do not restore times", |s| s.touch = true),
    Opt::flag(
        "-p --preserve-permissions --same-permissions",
        "ignore the umask",
        |s| s.same_permissions = true,
    ),
    Opt::flag("--no-same-permissions", "apply it", |s| {
        s.same_permissions = false
    }),
    Opt::flag(
        "--remove-files",
        "remove the files once they are archived",
        |s| s.remove_files = true,
    ),
    Opt::flag(
        "--ignore-failed-read",
        "only warn of files that cannot be read",
        |s| s.ignore_failed_read = true,
    ),
    Opt::flag("-h --dereference", "follow symbolic links", |s| {
        s.dereference = true
    }),
    Opt::flag(
        "--hard-dereference",
        "store each hard link as a file",
        |s| s.hard_dereference = true,
    ),
    Opt::flag("--one-file-system", "do not enter other mounts", |s| {
        s.one_file_system = true
    }),
    Opt::flag(
        "-P --absolute-names",
        "let names start with / or lead out of the folder",
        |s| s.absolute_names = true,
    ),
    Opt::value(
        "--strip-components",
        "NUM",
        "drop this many leading folders when extracting",
        |s, count| parse_number(count, "Invalid number of elements").map(|count| s.strip = count),
    ),
    Opt::value(
        "--transform --xform",
        "s/A/B/",
        "change names as sed would",
        |s, script| push(&mut s.transforms, script),
    ),
    Opt::value("--owner", "NAME[:ID]", "store this owner", |s, owner| {
        set(&mut s.owner, owner)
    }),
    Opt::value("--group", "NAME[:ID]", "store this group", |s, group| {
        set(&mut s.group, group)
    }),
    Opt::value(
        "--mode",
        "MODE",
        "change the stored modes, as chmod would",
        |s, mode| {
            set(
                &mut s.mode,
                Mode::parse(mode).ok_or_else(|| Error::new("Invalid mode given on option"))?,
            )
        },
    ),
    Opt::value(
        "--mtime",
        "DATE",
        "store this time, or that of this ./FILE",
        |s, date| set(&mut s.mtime, date),
    ),
    Opt::flag("--clamp-mtime", "only where the file is newer", |s| {
        s.clamp_mtime = true
    }),
    Opt::flag("--numeric-owner", "use ids, not names", |s| {
        s.numeric_owner = true
    }),
    Opt::value(
        "--sort",
        "ORDER",
        "none or name: files are always in order of name",
        |_, order| choose("--sort", order, &[("none", 0), ("name", 1)]).map(drop),
    ),
    Opt::flag(
        "-v --verbose",
        "name each member; twice, describe it",
        |s| s.verbosity = s.verbosity.saturating_add(1),
    ),
    Opt::flag("--full-time", "show seconds", |s| s.full_time = true),
    Opt::flag("--utc", "describe members, with times in UTC", |s| {
        (s.utc, s.verbosity) = (true, 2)
    }),
    Opt::flag(
        "--show-transformed-names --show-stored-names",
        "show names as changed",
        |s| s.show_transformed = true,
    ),
    Opt::flag("--totals", "tell how many bytes were written", |s| {
        s.totals = true
    }),
    Opt::value(
        "--warning",
        "[no-]KIND",
        "turn a kind of warning on or off",
        |s, kind| push(&mut s.warnings, kind),
    ),
    Opt::flag(
        "-o --no-same-owner -n --seek --no-seek -B --read-full-records -s --same-order --preserve-order -S --sparse \
        --force-local --no-unquote --no-acls --no-selinux --no-xattrs --delay-directory-restore --atime-preserve",
        "has no effect",
        |_| {},
    ),
    Opt::unsupported(
        "--same-owner --acls --selinux --xattrs",
        "files here have one owner and no extended attributes",
    ),
    Opt::unsupported(
        "-Z --compress --uncompress --lzip --lzma --lzop",
        "there is no such compressor",
    ),
    Opt::unsupported(
        "-g --listed-incremental -G --incremental -M --multi-volume -L --tape-length -F --info-script -V --label \
        --test-label -W --verify -w --interactive -l --check-links -R --block-number \
        --checkpoint --checkpoint-action --index-file --pax-option --quoting-style --owner-map --group-map --unquote \
        --exclude-ignore --exclude-ignore-recursive --exclude-vcs-ignores --show-omitted-dirs --show-defaults",
        "it is not implemented",
    ),
];
