//! Ordinary inputs that could make a summary flatter, or lose a user's work.

use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::harness::{Folder, ROLES, csv, hours, table};

fn rows(
    header: &str,
    count: usize,
    mut line: impl FnMut(usize, &mut ChaCha8Rng) -> String,
) -> String {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    (0..count).fold(format!("{header}\n"), |text, row| text + &line(row, &mut random) + "\n")
}

fn stdout(folder: &Folder, arguments: &str) -> String {
    String::from_utf8(folder.run(arguments).stdout).unwrap()
}

const LIVE: &str = "predict rows.csv --model m --id id --baseline b";

#[test]
fn a_log_of_positives_alone_is_refused_until_it_says_what_no_label_means() {
    let folder = Folder::new();
    folder.write("rows.csv", rows("id,b", 3000, |id, _| format!("{id},0.05")));
    folder.write("log.csv", rows("id,y", 150, |row, _| format!("{},1", 20 * row)));
    let replay = format!("replay rows.csv {ROLES} --id id --labels log.csv");
    let remedy = "--expire-label 0 --expire-after 50";
    folder.refuses(&replay, &["log.csv", "--expire-label"]);
    assert_eq!(folder.json(&format!("{replay} {remedy}"))["positives_only"], false);
    folder.json(&format!("{LIVE} --loss logistic"));
    folder.refuses("learn log.csv --model m --target y", &["--expire-label"]);
    assert_eq!(
        folder.json(&format!("learn log.csv --model m --target y {remedy}"))["settled"],
        150
    );
}

#[test]
fn the_last_label_of_a_log_counts_and_the_audit_agrees() {
    let folder = Folder::new();
    folder.write("rows.csv", "id,t,b\na,2024-01-01,10\nb,2024-01-02,10\n");
    folder.write(
        "log.csv",
        "id,y,came\na,14,2024-03-01\na,11,2024-01-05\nb,12,2024-01-05\na,11,2024-01-05\n",
    );
    let replay =
        format!("replay rows.csv {ROLES} --id id --time t --labels log.csv --label-time came");
    let summary = folder.json(&format!("{replay} --predictions p.csv"));
    assert_eq!((&summary["baseline_loss"], &summary["revised_labels"]), (&20.0.into(), &1.into()));
    assert_eq!(folder.column("p.csv", "y"), ["14", "12"]);
    folder.json(&format!("{LIVE} --loss squared --ignore t"));
    for (job, y) in [11, 14, 11].into_iter().enumerate() {
        folder.write("y.csv", format!("id,y\na,{y}\n"));
        folder.json(&format!("learn y.csv --model m --target y --predictions {job}.csv"));
    }
    let audited = folder.json("audit 0.csv 1.csv 2.csv --loss squared");
    assert_eq!((&audited["baseline_loss"], &audited["labelled"]), (&16.0.into(), &1.into()));
}

#[test]
fn two_rows_of_a_job_with_one_id_are_refused_by_both_lines() {
    let folder = Folder::new();
    folder.write("rows.csv", "id,b\na,1\nb,1\na,1\n");
    folder.refuses(&format!("{LIVE} --loss squared"), &["line 4", "line 2"]);
    assert!(!folder.path("m").exists());
}

#[test]
fn one_bad_row_of_a_live_job_is_refused_and_named_in_the_headline() {
    let folder = Folder::new();
    folder.write("rows.csv", "id,b\na,1\nb,\nc,1\n");
    let output =
        folder.run(&format!("{LIVE} --loss squared --label-range 0:9 --predictions p.csv"));
    let [text, notes] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success() && text.contains("REFUSED 1 row"), "{text}");
    assert!(notes.contains("line 3, column b") && notes.contains("Made a new model"), "{notes}");
    folder.write("y.csv", "id,y\na,2\nc,70\n");
    assert!(
        stdout(&folder, "learn y.csv --model m --target y").contains("leaving out 1 refused label")
    );
    folder.write("y.csv", "id,y\nz,2\n").refuses("learn y.csv --model m", &["every label"]);
    folder.refuses("audit p.csv --loss squared", &["no row has a label"]);
}

#[test]
fn a_backup_in_the_place_of_a_newer_model_cannot_spend_its_savings() {
    let folder = Folder::new();
    let day = |day: usize, flags: &str| {
        folder.write("rows.csv", rows("id,b,y", 5, |row, _| format!("{day}-{row},10,12")));
        folder.json(&format!(
            "{LIVE} --loss absolute --alpha 0.5 --target y --predictions p.csv {flags}"
        ));
        folder.json("learn rows.csv --model m");
        folder.column("p.csv", "prediction")[0].parse::<f64>().unwrap()
    };
    (0..10).for_each(|number| _ = day(number, ""));
    let backup = folder.bytes("m");
    for (flags, may_move) in [("", false), ("--moved", true)] {
        (10..13).for_each(|number| _ = day(number, ""));
        folder.write("m", &backup);
        assert_eq!(day(20, flags) > 10.0, may_move);
    }
}

#[test]
fn an_output_never_replaces_a_model() {
    let folder = Folder::new();
    folder.write("in.csv", csv(&hours(50))).json(&format!("replay in.csv {ROLES} --model other"));
    let before = folder.bytes("other");
    for flag in ["--predictions", "--report"] {
        folder.refuses(&format!("replay in.csv {ROLES} {flag} other"), &["saved model"]);
    }
    assert!(folder.bytes("other") == before);
}

#[test]
fn no_word_is_taken_as_0_on_a_guess_and_a_mistake_can_be_undone() {
    let folder = Folder::new();
    folder.write("rows.csv", rows("id,b", 4, |id, _| format!("{id},0.5")));
    folder.json(&format!("{LIVE} --positive fruad"));
    folder.write("y.csv", "id,y\n0,ok\n1,ok\n2,fraud\n");
    folder.refuses("learn y.csv --model m --target y", &["no label is \"fruad\""]);
    folder.write("y.csv", "id,y\n0,pending\n1,fraud\n2,fruad\n");
    let learned = folder.json("learn y.csv --model m --target y --positive fraud");
    assert_eq!((&learned["settled"], &learned["refused_labels"]), (&1.into(), &2.into()));
    folder.write("y.csv", "id,y\n0,waiting\n1,fraud\n").json("learn y.csv --model m");
    folder.write("y.csv", "id,y\n0,fraud\n2,ok\n3,waiting\n");
    let learned = folder.json("learn y.csv --model m --negative ok");
    assert_eq!(
        ["settled", "revised", "rejected"].map(|name| learned[name].as_u64().unwrap()),
        [1; 3]
    );
}

#[test]
fn a_stated_class_may_have_the_name_of_a_missing_value() {
    let folder = Folder::new();
    folder.write("in.csv", "id,y\n1,NA\n2,EU\n3,\n4,na\n");
    assert_eq!(
        folder.json("replay in.csv --target y --classes EU,NA --predictions p.csv")["labelled"],
        3
    );
    assert_eq!(folder.json("audit p.csv --loss softmax")["labelled"], 3);
    folder.json("predict in.csv --model m --id id --target y --classes EU,NA");
    assert_eq!(folder.json("learn in.csv --model m")["settled"], 3);
    assert_eq!(folder.json("replay in.csv --target y --positive EU --negative NA")["labelled"], 3);
}

#[test]
fn the_audit_agrees_with_the_ledger_on_a_growing_log_of_positives() {
    let (folder, mut log) = (Folder::new(), "id,y\n".to_owned());
    folder.write("past.csv", "id,b,y\nold,.5,\nolder,.5,0\n");
    folder.json(&format!(
        "replay past.csv {ROLES} --id id --model m --expire-after 60 --expire-label 0"
    ));
    folder.write("y.csv", "id,y\nold,1\n").json("learn y.csv --model m --predictions first.csv");
    for day in 0..12 {
        folder.write("rows.csv", rows("id,b", 50, |row, _| format!("{day}-{row},0.4"))).json(LIVE);
        (0..3).for_each(|row| writeln!(log, "{day}-{row},1").unwrap());
        folder.write("y.csv", &log).json("learn y.csv --model m --predictions settled.csv");
    }
    let (summary, audited) =
        (folder.json("inspect m"), folder.json("audit first.csv settled.csv --loss logistic"));
    assert!(summary["ratio"].as_f64() < Some(0.95) && audited["missing"] == 0);
    assert_eq!((&audited["loss"], &audited["labelled"]), (&summary["loss"], &summary["labelled"]));
}

#[test]
fn rows_that_a_model_has_replayed_are_refused_in_a_log_that_has_grown_or_overlaps() {
    let (folder, hours) = (Folder::new(), hours(3000));
    let log = |hours: &[crate::harness::Hour]| {
        table("y,b,x", hours, |h| format!("{},{},{}", h.y, h.b, h.x))
    };
    let replay = format!("replay in.csv {ROLES} --model m");
    folder.write("in.csv", log(&hours[..2000])).json(&replay);
    for again in [&hours[..], &hours[1200..]] {
        folder.write("in.csv", log(again)).refuses(&replay, &["in.csv, line", "new rows alone"]);
    }
    assert_eq!(folder.write("in.csv", log(&hours[2000..])).json(&replay)["rows"], 3000);
}

#[test]
fn several_forecasts_of_one_outcome_need_their_issue_times() {
    let folder = Folder::new();
    let date = |day: usize| format!("2024-{:02}-{:02}", 1 + day / 28, 1 + day % 28);
    let line = |row: usize, _: &mut ChaCha8Rng| {
        let (shop, cutoff, day) = (row / 300, row % 300 / 6, row % 300 / 6 + 1 + row % 6);
        format!("{shop},{},{},{},3", date(day), date(cutoff), (day * day + 3 * shop) % 7)
    };
    folder.write("in.csv", rows("shop,day,made,y,b", 900, line));
    for flags in
        ["", "--key shop", "--key shop --time day --delay 0", "--key shop --time day --delay 2"]
    {
        folder
            .refuses(&format!("replay in.csv {ROLES} {flags}"), &["same outcome", "--issue-time"]);
    }
    folder
        .json(&format!("replay in.csv {ROLES} --key shop --time day --issue-time made --delay 0"));
    let line = |row: usize, random: &mut ChaCha8Rng| {
        format!("{},{},{},3", row % 3, date(row / 30), random.random_range(0..7))
    };
    folder.write("in.csv", rows("shop,day,y,b", 900, line)).json(&format!("replay in.csv {ROLES}"));
}

#[test]
fn the_loss_is_not_guessed_wrong_from_the_first_labels() {
    let folder = Folder::new();
    folder.write("in.csv", rows("y,b", 40, |row, _| format!("{},0.3", 1 + row % 2)));
    folder.refuses(&format!("replay in.csv {ROLES}"), &["1 and 2", "--positive"]);
    assert_eq!(
        folder.json(&format!("replay in.csv {ROLES} --positive 2"))["loss_name"],
        "logistic"
    );
    let count = |row: usize| if row == 40_000 { 4 } else { row % 2 };
    folder.write("in.csv", rows("y,b", 41_000, |row, _| format!("{},0.3", count(row))));
    let summary = folder.json(&format!("replay in.csv {ROLES} --predictions p.csv"));
    assert_eq!((&summary["loss_name"], &summary["rows"]), (&"squared".into(), &41_000.into()));
    assert_eq!(folder.column("p.csv", "y").len(), 41_000);
}

#[test]
fn years_are_years_and_months_are_months() {
    let folder = Folder::new();
    let run = |time: fn(usize) -> String, delay: &str| {
        folder.write("in.csv", rows("t,y,b", 60, |row, _| format!("{},205,200", time(row))));
        folder.predictions(&format!("in.csv {ROLES} --time t --delay {delay} --allowance 1e9"))
    };
    let first_move = |served: Vec<String>| served.iter().position(|p| p != "200");
    let month = |row: usize| format!("{}-{:02}-01", 2000 + row / 12, 1 + row % 12);
    let at_once = first_move(run(month, "1d")).unwrap();
    assert_eq!(first_move(run(|row| (1960 + row).to_string(), "365d")), Some(at_once));
    assert_eq!(run(month, "3mo"), run(month, "2"));
    folder.refuses(&format!("replay in.csv {ROLES} --time t --delay 3m"), &["mo for months"]);
}

#[test]
fn forecasts_of_a_quantity_are_not_negative() {
    let folder = Folder::new();
    let line = |row: usize, random: &mut ChaCha8Rng| {
        let b: f64 = random.random_range(1.0..40.0);
        format!("{},{b},{}", if row % 7 < 2 { 0.0 } else { b + 5.0 }, u8::from(row % 7 < 2))
    };
    folder.write("in.csv", rows("y,b,closed", 1000, line));
    let lowest = |flags: &str| {
        let served = folder.predictions(&format!("in.csv {ROLES} {flags}"));
        served.iter().map(|p| p.parse().unwrap()).fold(f64::INFINITY, f64::min)
    };
    assert!(lowest("") == 0.0 && lowest("--prediction-range :") < 0.0);
    assert_eq!(lowest("--prediction-range 0.5:"), 0.5);
}
