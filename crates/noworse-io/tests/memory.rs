//! Reading takes bounded memory, whatever shape the rows have. The allocator here keeps the peak,
//! so this file has one test.

use std::alloc::{GlobalAlloc, Layout};
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use flate2::{Compression, write::GzEncoder};
use mimalloc::MiMalloc;
use noworse_io::{Replay, Settings};
use serde_json::json;

const MIB: usize = 1 << 20;

/// Past this the test aborts, before it can trouble the machine.
const CAP: usize = 1024 * MIB;

static IN_USE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: it passes each call on unchanged, or fails it.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let in_use = IN_USE.fetch_add(layout.size(), Relaxed) + layout.size();
        PEAK.fetch_max(in_use, Relaxed);
        if in_use > CAP { std::ptr::null_mut() } else { unsafe { MiMalloc.alloc(layout) } }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        IN_USE.fetch_sub(layout.size(), Relaxed);
        unsafe { MiMalloc.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

/// Replays a gzip of `head` and then `body` so many `times`. Gives the rows and the peak in MiB.
fn replay(format: &str, head: &str, body: &str, times: usize) -> (u64, usize) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, [gzip(head), gzip(body).repeat(times)].concat()).unwrap();
    let mut options = json!({"format": format, "loss": "squared", "skip_bad_rows": true});
    if ["csv", "jsonl"].contains(&format) {
        options["target"] = "y".into();
    }
    let settings = Settings::new(options.as_object().unwrap().clone()).unwrap();
    let before = IN_USE.load(Relaxed);
    PEAK.store(before, Relaxed);
    let mut replay = Replay::new(settings, None).unwrap();
    replay.file(file.path(), &mut ()).unwrap();
    (replay.finish(&mut ()).unwrap().rows, (PEAK.load(Relaxed) - before) / MIB)
}

#[test]
fn no_shape_of_rows_takes_memory_without_bound() {
    let assert_within = |what: &str, (rows, peak): (u64, usize), expected: u64, most: usize| {
        assert!(rows == expected && peak < most, "{what}: {rows} rows took {peak} MiB");
    };
    let (blanks, padding) = ("\n".repeat(MIB), " ".repeat(MIB));
    let heads =
        [("csv", "y,x\n1,2\n"), ("jsonl", "{\"y\":1}\n"), ("vw", "1 | x\n"), ("libsvm", "1 1:2\n")];
    for (format, head) in heads {
        assert_within(format, replay(format, head, &blanks, 8), 1, 30);
    }
    assert_within("long rows", replay("csv", "y,x\n", &format!("1,2{padding}\n"), 150), 150, 120);

    let names = || (0..2000).map(|column| format!("c{column}"));
    let wide = format!("y,{}\n1{}\n", names().collect::<Vec<_>>().join(","), ",2".repeat(2000));
    assert_within("short rows", replay("csv", &wide, "1\n", 10_000), 10_001, 100);
    let fields: String = names().map(|name| format!(",\"{name}\":\"a\"")).collect();
    let wide = format!("{{\"y\":1{fields}}}\n");
    assert_within("short objects", replay("jsonl", &wide, "{\"y\":1}\n", 10_000), 10_001, 60);
}
