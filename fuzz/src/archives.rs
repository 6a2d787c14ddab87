//! The readers of archives.

use crate::run_on_files;

const BLOCK: usize = 512;
const CHECKSUM: std::ops::Range<usize> = 148..156;

/// A tar archive. Its headers' checksums are made right, or no member would be reached.
pub fn tar(input: &[u8]) {
    let mut archive = input.to_vec();
    for block in archive.chunks_exact_mut(BLOCK) {
        // Blocks of data and the zeros at the end do not have a checksum's last blank.
        if block[CHECKSUM.end - 1] == b' ' {
            block[CHECKSUM].fill(b' ');
            let sum: u32 = block.iter().map(|&byte| u32::from(byte)).sum();
            block[CHECKSUM].copy_from_slice(format!("{sum:06o}\0 ").as_bytes());
        }
    }
    let script = "tar tvif input.tar; mkdir out; tar xf input.tar -C out; tar df input.tar -C out
        tar uf input.tar b; tar --delete -f input.tar b";
    run_on_files(script, &[("input.tar", &archive)]);
}

/// A zip archive. A wrong checksum is only noticed after the member has been read.
pub fn zip(input: &[u8]) {
    let script = "unzip -v input.zip; unzip -Z1 input.zip; unzip -o input.zip -d out
        zip input.zip b; zip -d input.zip b";
    run_on_files(script, &[("input.zip", input)]);
}
