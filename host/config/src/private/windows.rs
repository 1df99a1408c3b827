//! Privacy by an access control list that names this user and the system, and inherits nothing.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetFileSecurityW, GetTokenInformation, PSECURITY_DESCRIPTOR,
    SetFileSecurityW, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

/// Opens a file. If that makes it, it is private before anything is written.
pub fn open(options: &OpenOptions, path: &Path) -> io::Result<File> {
    let is_new = !path.exists();
    let file = options.open(path)?;
    if is_new {
        restrict(path)?;
    }
    Ok(file)
}

/// Makes a file private.
pub fn restrict(path: &Path) -> io::Result<()> {
    allow_only_user(path, "")
}

/// What is made in the directory afterwards inherits its list.
pub fn restrict_directory(path: &Path) -> io::Result<()> {
    allow_only_user(path, "OICI")
}

pub fn copy_permissions(from: &Path, to: &Path) -> io::Result<()> {
    // A security descriptor has at most 64 KiB.
    let (from, mut descriptor, mut length) = (wide(from)?, vec![0_u64; 8 << 10], 0);
    let start = descriptor.as_mut_ptr().cast();
    // SAFETY: the name ends in a zero, and the buffer has the size that is given.
    let read = check(unsafe {
        GetFileSecurityW(from.as_ptr(), DACL_SECURITY_INFORMATION, start, 64 << 10, &mut length)
    });
    // SAFETY: the call above has written a descriptor there.
    unless_unsupported(read.and_then(|()| unsafe { set_list(to, start) }))
}

fn allow_only_user(path: &Path, inheritance: &str) -> io::Result<()> {
    let list = format!("D:P(A;{inheritance};FA;;;{})(A;{inheritance};FA;;;SY)\0", user()?);
    let (list, mut descriptor): (Vec<u16>, _) = (list.encode_utf16().collect(), null_mut());
    // SAFETY: the text ends in a zero. The descriptor is used only if it was made, and freed once.
    unsafe {
        check(ConvertStringSecurityDescriptorToSecurityDescriptorW(
            list.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor,
            null_mut(),
        ))?;
        let outcome = set_list(path, descriptor);
        LocalFree(descriptor);
        unless_unsupported(outcome)
    }
}

/// # Safety
/// `descriptor` must be a valid security descriptor.
unsafe fn set_list(path: &Path, descriptor: PSECURITY_DESCRIPTOR) -> io::Result<()> {
    // SAFETY: the name ends in a zero, and the caller vouches for the descriptor.
    check(unsafe { SetFileSecurityW(wide(path)?.as_ptr(), DACL_SECURITY_INFORMATION, descriptor) })
}

/// This user's SID. The owner's would not do: an elevated process gives its files to the
/// administrators.
fn user() -> io::Result<String> {
    let (mut token, mut text, mut length) = (null_mut(), null_mut(), 0);
    // A `TOKEN_USER`, and then the SID that it points to, which has at most 68 bytes.
    let mut found = [0_u64; 32];
    let (start, size) = (found.as_mut_ptr(), size_of_val(&found) as u32);
    // SAFETY: each pointer is read only after the call that fills it has succeeded, and the text
    // ends in a zero.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let _closes = OwnedHandle::from_raw_handle(token);
        check(GetTokenInformation(token, TokenUser, start.cast(), size, &mut length))?;
        check(ConvertSidToStringSidW((*start.cast::<TOKEN_USER>()).User.Sid, &mut text))?;
        let units: Vec<_> = (0..).map(|at| *text.add(at)).take_while(|unit| *unit != 0).collect();
        LocalFree(text.cast());
        Ok(String::from_utf16_lossy(&units))
    }
}

/// The name of a file that exists, in the form that has no limit on its length.
fn wide(path: &Path) -> io::Result<Vec<u16>> {
    Ok(path.canonicalize()?.as_os_str().encode_wide().chain([0]).collect())
}

fn check(has_succeeded: i32) -> io::Result<()> {
    if has_succeeded != 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// FAT has no access control.
fn unless_unsupported(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| match error.raw_os_error().map(i32::cast_unsigned) {
        Some(ERROR_NOT_SUPPORTED | ERROR_INVALID_FUNCTION) => Ok(()),
        _ => Err(error),
    })
}
