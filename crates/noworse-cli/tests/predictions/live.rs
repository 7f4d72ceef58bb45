//! Daily jobs: repeated, killed, and at the same time.

use std::process::Stdio;
use std::time::Instant;

use crate::harness::{Folder, Hour, csv, hours, table};

const PREDICT: &str = "--id time --time time --baseline b --loss squared --label-range 0:";

fn write_day(folder: &Folder, day: usize, hours: &[Hour]) {
    folder.write(
        &format!("rows{day}.csv"),
        table("time,b,x,shop", hours, |h| format!("{},{},{},{}", h.time, h.b, h.x, h.shop)),
    );
    folder.write(
        &format!("labels{day}.csv"),
        table("time,y", hours, |h| format!("{},{}", h.time, h.y)),
    );
}

#[test]
fn jobs_that_are_repeated_or_killed_give_the_same_answers_and_count_once() {
    let (calm, rough, hours) = (Folder::new(), Folder::new(), hours(24 * 15));
    let mut settled = String::new();
    for (day, hours) in hours.chunks(24).enumerate() {
        [&calm, &rough].into_iter().for_each(|folder| write_day(folder, day, hours));
        let predict =
            format!("predict rows{day}.csv --model m {PREDICT} --predictions served{day}.csv");
        let learn = format!(
            "learn labels{day}.csv --model m --id time --target y --predictions settled{day}.csv"
        );
        for (job, output) in
            [(predict, format!("served{day}.csv")), (learn, format!("settled{day}.csv"))]
        {
            let start = Instant::now();
            calm.json(&job);
            let mut doomed =
                rough.command(&job).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(start.elapsed() * day as u32 / 14);
            doomed.kill().and_then(|()| doomed.wait()).unwrap();
            for _ in 0..1 + day % 2 {
                rough.json(&job);
                assert!(
                    (rough.bytes(&output), rough.bytes("m"))
                        == (calm.bytes(&output), calm.bytes("m")),
                    "{job}"
                );
            }
        }
        settled += &format!(" settled{day}.csv settled{day}.csv");
    }
    let (summary, audited) = (
        rough.json("inspect m"),
        rough.json(&format!("audit {settled} --loss squared --label-range 0:")),
    );
    assert_eq!(
        (&summary["labelled"], &audited["labelled"], &audited["loss"]),
        (&360.into(), &360.into(), &summary["loss"])
    );
    assert!(summary["ratio"].as_f64() < Some(1.0));
}

#[test]
fn jobs_at_the_same_time_lose_no_update() {
    let (folder, hours) = (Folder::new(), hours(24 * 6));
    hours.chunks(24).enumerate().for_each(|(day, hours)| write_day(&folder, day, hours));
    let start = |day| {
        folder
            .command(&format!("predict rows{day}.csv --model m {PREDICT}"))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let jobs: Vec<_> = (0..6).map(start).collect();
    jobs.into_iter().for_each(|mut job| assert!(job.wait().unwrap().success()));
    assert_eq!(folder.json("inspect m")["pending"], 144);
}

#[test]
fn a_refused_label_is_reported_for_its_row_and_the_others_go_through() {
    let folder = Folder::new();
    folder.write("rows.csv", "shop,id,b\nash,1,5\nelm,1,6\nelm,2,7\n");
    let issued =
        folder.json("predict rows.csv --model m --id id --key shop --baseline b --loss absolute");
    assert_eq!(
        (&issued["predictions"][1]["key"], issued["predictions"][1]["prediction"].as_f64()),
        (&"elm".into(), Some(6.0))
    );
    folder
        .write("labels.csv", "shop,id,y\nash,1,5\nash,1,5\nash,1,nine\nash,2,1\nelm,1,\nelm,2,3\n");
    let learned = folder.json("learn labels.csv --model m --target y --predictions p.csv");
    assert_eq!(
        ["settled", "repeated", "unlabelled", "rejected", "pending"]
            .map(|name| learned[name].as_u64().unwrap()),
        [2, 1, 1, 2, 1]
    );
    assert_eq!(
        (&learned["errors"][0]["line"], &learned["errors"][1]["line"]),
        (&4.into(), &5.into())
    );
    assert_eq!(folder.column("p.csv", "y"), ["5", "3"]);
    folder
        .write("rows.csv", "shop,id,b\nash,1,5.5\n")
        .refuses("predict rows.csv --model m", &["line 2", "other inputs"]);
}

#[test]
fn a_replayed_model_goes_live_with_no_savings_and_needs_its_columns() {
    let (folder, hours) = (Folder::new(), hours(1024));
    folder
        .write("past.csv", csv(&hours[..1000]))
        .json("replay past.csv --target y --baseline b --time time --delay 24 --model m");
    folder
        .write("narrow.csv", "time,b,shop\n2030-01-01,5,elm\n")
        .refuses("predict narrow.csv --model m --id time", &["\"x\"", "lacks"]);
    write_day(&folder, 0, &hours[1000..]);
    folder.refuses(
        "predict rows0.csv --model m --id time --loss absolute",
        &["saved model (squared)"],
    );
    let live = folder.json("predict rows0.csv --model m --id time --predictions p.csv");
    assert_eq!((&live["rows"], live["budget"].as_f64()), (&24.into(), Some(0.0)));
    assert_eq!(folder.column("p.csv", "prediction"), folder.column("p.csv", "baseline"));
    assert!(live["corrections"].as_array().unwrap().iter().any(|effect| effect["feature"] == "x"));
}

#[test]
fn rounds_that_expiry_settles_reach_the_audit() {
    let folder = Folder::new();
    let predict = "predict rows.csv --model m --id id --baseline b --loss logistic --expire-after 2 --expire-label 0";
    folder.write("rows.csv", "id,b\na,.1\nb,.1\nc,.1\nd,.1\n").json(predict);
    let learned = folder
        .write("labels.csv", "id,y\nd,1\na,1\n")
        .json("learn labels.csv --model m --target y --predictions p.csv");
    assert_eq!(
        (folder.column("p.csv", "id"), &learned["late_labels"]),
        (["a", "b"].map(String::from).into(), &1.into())
    );
    assert_eq!(folder.json("audit p.csv --loss logistic")["loss"], learned["loss"]);
}

#[test]
fn a_label_column_in_the_rows_to_predict_does_not_stay_a_feature() {
    let (folder, hours) = (Folder::new(), hours(48));
    folder
        .write("day.csv", csv(&hours[..24]))
        .json(&format!("predict day.csv --model m {PREDICT}"));
    folder.json("learn day.csv --model m --target y");
    write_day(&folder, 1, &hours[24..]);
    assert_eq!(folder.json("predict rows1.csv --model m")["predicted"], 24);
}
