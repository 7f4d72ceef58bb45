//! Who may read the store.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::harness::{Service, squared};

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

fn contents(store: &Path) -> Vec<PathBuf> {
    let folders = [store.to_owned(), store.join("snapshots")];
    let entries = folders.into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[track_caller]
fn assert_private(store: &Path) {
    let paths = contents(store);
    for name in ["store.db", "store.db-wal", "lock", ".model"] {
        assert!(paths.iter().any(|path| path.to_str().unwrap().ends_with(name)), "no {name}");
    }
    paths.iter().for_each(|path| assert_eq!(mode(path) & 0o077, 0, "{}", path.display()));
    assert_eq!(mode(store), 0o755, "the folder is the user's to set");
}

#[test]
fn a_store_in_an_open_folder_is_its_owners_alone() {
    let mut service = Service::start("");
    let store = service.store();
    service.kill();
    fs::remove_dir_all(&store).unwrap();
    fs::create_dir(&store).unwrap();
    fs::set_permissions(&store, Permissions::from_mode(0o755)).unwrap();
    service.restart();
    service.call("PUT /v1/models/m", squared()).ok();
    service.teach(0..25);
    assert_private(&store);

    // A store that was left open to all is closed at the next start.
    service.kill();
    for path in contents(&store) {
        let open = if path.is_dir() { 0o755 } else { 0o644 };
        fs::set_permissions(path, Permissions::from_mode(open)).unwrap();
    }
    service.restart();
    service.teach(25..50);
    assert_private(&store);
}
