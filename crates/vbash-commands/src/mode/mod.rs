//! Permission bits, as `chmod` reads them and `ls` shows them.
