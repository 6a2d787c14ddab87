//! POSIX and Perl regular expressions, for every command.
