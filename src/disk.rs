//! File operations that differ between operating systems, and between kinds of disk.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::SystemTime;

/// Sends a file's content to the disk, ahead of a rename that makes it count. The caller syncs the
/// folder of its last rename with [`File::sync_all`].
///
/// On macOS, Rust's own syncs each empty the drive's whole cache, which is slow. That last one does
/// it for all the files, so this does not.
pub fn write_out(file: &File) -> io::Result<()> {
    #[cfg(target_os = "macos")]
    return Ok(rustix::fs::fsync(file)?);
    #[cfg(not(target_os = "macos"))]
    file.sync_data()
}

/// Sets the modification time of a file, which may be read-only.
pub fn set_modified(path: &Path, time: SystemTime) -> io::Result<()> {
    let mut options = File::options();
    options.read(true);
    #[cfg(windows)]
    {
        const FILE_WRITE_ATTRIBUTES: u32 = 0x100;
        std::os::windows::fs::OpenOptionsExt::access_mode(&mut options, FILE_WRITE_ATTRIBUTES);
    }
    options.open(path)?.set_modified(time)
}

/// Opens a file that serves as a lock, and makes it if need be. Windows cannot lock a file that is
/// open only for appending, nor can NFS one that is open only for reading.
pub fn open_lock_file(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

/// Whether another machine may use this folder at the same time, as over NFS or SMB or from a
/// virtual machine. The folder need not exist yet.
pub fn is_networked(folder: &Path) -> bool {
    folder.ancestors().find_map(|folder| is_on_network_disk(folder).ok()).unwrap_or(false)
}

#[cfg(target_os = "linux")]
fn is_on_network_disk(folder: &Path) -> io::Result<bool> {
    /// The file systems' magic numbers, as `statfs` gives them.
    const NETWORKED: [u32; 15] = [
        0x0000_6969, // NFS
        0x0000_517b, // SMB
        0xfe53_4d42, // SMB 2
        0xff53_4d42, // CIFS
        0x0102_1997, // 9P, by which WSL reaches Windows's disks
        0x6573_5546, // FUSE, which has sshfs, GlusterFS and virtiofs
        0x00c3_6400, // Ceph
        0x5346_414f, // OpenAFS
        0x6b41_4653, // the kernel's AFS
        0x0bd0_0bd0, // Lustre
        0x4750_4653, // GPFS
        0x0116_1970, // GFS2
        0x7461_636f, // OCFS2
        0x786f_4256, // VirtualBox's shared folders
        0x6a65_6a63, // Docker Desktop's shared folders
    ];
    Ok(NETWORKED.contains(&(rustix::fs::statfs(folder)?.f_type as u32)))
}

#[cfg(target_os = "macos")]
fn is_on_network_disk(folder: &Path) -> io::Result<bool> {
    const MNT_LOCAL: u32 = 0x1000;
    Ok(rustix::fs::statfs(folder)?.f_flags & MNT_LOCAL == 0)
}

/// On Windows a mapped drive resolves to `\\?\UNC\SERVER\SHARE`. Elsewhere this finds nothing.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn is_on_network_disk(folder: &Path) -> io::Result<bool> {
    use std::path::{Component, Prefix};
    let real = dunce::canonicalize(folder)?;
    let Some(Component::Prefix(prefix)) = real.components().next() else { return Ok(false) };
    Ok(matches!(prefix.kind(), Prefix::UNC(..) | Prefix::VerbatimUNC(..)))
}
