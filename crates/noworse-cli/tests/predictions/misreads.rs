//! Input that could be read wrongly without a word: each gives the right value or an error.

use crate::harness::{Folder, ROLES, csv, hours, table};

#[test]
fn another_column_never_turns_a_decimal_mark_into_a_grouping_one() {
    let folder = Folder::new();
    for text in [
        "y,b,tags\n100.000,99.000,\"1,1\"\n",
        "y,b,ip\n100.000,99.000,192.168.100.100\n",
        "y;b;x\n100,000;99,000;2,1\n",
    ] {
        assert_eq!(
            folder.write("in.csv", text).predictions(&format!("in.csv {ROLES}")),
            ["99"],
            "{text}"
        );
    }
    folder
        .write("in.csv", "y;b;version\n100,000;99,000;2.1\n")
        .refuses(&format!("replay in.csv {ROLES}"), &["--decimal"]);
    let late = format!("y;b\n{}2;1,5\n2;1,250\n", "2;3\n".repeat(2500));
    folder
        .write("in.csv", late)
        .refuses(&format!("replay in.csv {ROLES}"), &["line 2503", "--decimal"]);
}

#[test]
fn a_positive_label_keeps_its_meaning_in_any_spelling() {
    let folder = Folder::new();
    for (positive, labels, expected) in [
        ("1", "True\nno", ["1", "0"]),
        ("yes", "1\n0", ["1", "0"]),
        ("0", "1\nfalse", ["0", "1"]),
        ("fraud", "none\nFraud", ["0", "1"]),
    ] {
        folder
            .write("in.csv", format!("y\n{labels}\n"))
            .predictions(&format!("in.csv --target y --positive {positive}"));
        assert_eq!(folder.column("out.csv", "y"), expected, "{positive}");
    }
    folder.json("replay in.csv --target y --positive fraud --model m");
    folder
        .write("typo.csv", "y\nFruad\n")
        .refuses("replay typo.csv --model m", &["line 2", "--negative"]);
    let summary =
        folder.write("in.csv", "y\nnone\nmild\nNA\nsevere\n").json("replay in.csv --target y");
    assert_eq!(
        (summary["options"]["classes"].as_array().unwrap().len(), &summary["pending"]),
        (3, &1.into())
    );
}

#[test]
fn a_long_forecast_does_not_expire_before_its_outcomes() {
    let (folder, hours) = (Folder::new(), hours(24 * 91));
    let days: Vec<_> = hours.iter().step_by(24).collect();
    let rows = |days| {
        table("day,b,y", days, |h: &&crate::harness::Hour| {
            format!("{},{},{}", &h.time[..10], h.b, h.y)
        })
    };
    folder
        .write("a.csv", rows(&days[..90]))
        .json("predict a.csv --model m --id day --time day --target y --baseline b --loss squared");
    assert_eq!(folder.json("learn a.csv --model m")["settled"], 90);
    assert_eq!(
        folder
            .write("b.csv", rows(&days[90..]))
            .json("predict b.csv --model m --expire-after 365d")["options"]["expire_after"],
        "365d"
    );
    folder.refuses("learn b.csv --model m --target b --expire-after 1d", &["saved model (365d)"]);
}

#[test]
fn no_delay_in_rows_delivers_a_label_before_its_outcome() {
    let (folder, mut hours) = (Folder::new(), hours(500));
    let run = |hours: &[crate::harness::Hour]| {
        let pairs: Vec<_> = hours.iter().zip(&hours[100..]).collect();
        folder.write(
            "in.csv",
            table("issued,time,y,b", &pairs, |(now, h)| {
                format!("{},{},{},{}", now.time, h.time, now.y, now.b)
            }),
        );
        folder.predictions(&format!(
            "in.csv {ROLES} --time time --issue-time issued --delay 1 --allowance 1e9"
        ))
    };
    let before = run(&hours);
    hours[200].y += 50.0;
    assert_eq!(before.iter().zip(run(&hours)).position(|(a, b)| *a != b), Some(300));
}

#[test]
fn a_learn_job_writes_live_rounds_alone_and_loses_none_when_it_is_repeated_later() {
    let folder = Folder::new();
    folder.write("past.csv", "id,y,b\nold,1,.5\n").json(&format!(
        "replay past.csv {ROLES} --id id --model m --expire-after 1 --expire-label 0"
    ));
    folder.write("rows.csv", "id,b\na,.1\n2.0,.1\n").json("predict rows.csv --model m");
    let learn = "learn labels.csv --model m --predictions p.csv";
    folder.write("labels.csv", "id,y\nold,1\n2,1\n").json(learn);
    folder.write("rows.csv", "id,b\nc,.1\nd,.1\n").json("predict rows.csv --model m");
    folder.json(learn);
    assert_eq!(folder.column("p.csv", "id"), ["a", "2", "c"]);
}

#[test]
fn the_label_cannot_be_crossed() {
    Folder::new()
        .write("in.csv", "y,b,x\n1,2,3\n")
        .refuses(&format!("replay in.csv {ROLES} --cross y:x"), &["cannot also be an input"]);
}

#[test]
fn a_label_that_will_expire_is_not_written_at_the_end_of_a_run() {
    let (folder, hours) = (Folder::new(), hours(60));
    let real: Vec<_> = hours.iter().map(|hour| hour.y.to_string()).collect();
    folder.write("a.csv", csv(&hours[..30])).write("b.csv", csv(&hours[30..]));
    for (after, expected) in [(9, vec!["7".to_owned(); 60]), (10, real[..50].to_vec())] {
        let options =
            format!("--delay 10 --expire-after {after} --expire-label 7 --model m{after}");
        let written = ["a.csv", "b.csv"].map(|file| {
            folder.predictions(&format!("{file} {ROLES} --ignore time {options}"));
            folder.column("out.csv", "y")
        });
        // The last rows' windows are still open, and those that a second run closes come at its end.
        let (mut written, mut expected) = (written.concat(), expected);
        written.retain(|y| !y.is_empty());
        written.sort();
        expected.sort();
        assert_eq!(written, expected);
    }
}

#[test]
fn a_table_that_lacks_the_issue_times_is_told_so() {
    let folder = Folder::new();
    folder.write("a.csv", "issued,time,y,b\n2024-01-01,2024-01-02,1,2\n");
    folder.write("b.csv", "time,y,b\n2024-01-03,1,2\n");
    let first = format!("replay a.csv {ROLES} --loss squared --issue-time issued");
    for (model, timing) in [("m", "--time time --delay 0"), ("n", "--ignore time --delay 1d")] {
        folder.json(&format!("{first} --model {model} {timing}"));
        folder.refuses(&format!("replay b.csv --model {model}"), &["\"issued\"", "--issue-time"]);
    }
    folder.json(&format!("{first} --model o --time time --delay 1d"));
    let output = folder.run("replay b.csv --model o");
    assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains("lacks"));
}

#[test]
fn a_closed_pipe_loses_no_file_in_silence() {
    let folder = Folder::new();
    folder.write("in.csv", csv(&hours(50)));
    let run = |line: &str| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let line = format!("{line} --predictions -");
        let output = folder.command(&line).stdout(writer).output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    let replay = format!("replay in.csv {ROLES}");
    assert_eq!(run(&replay).0, Some(0));
    for line in [format!("{replay} --model m"), format!("{replay} --report r.html"), "demo".into()]
    {
        let (status, message) = run(&line);
        assert!(status == Some(2) && message.contains("before writing its other"), "{message}");
    }
    assert!(!folder.path("m").exists());
    for job in ["predict", "learn"] {
        let line =
            format!("{job} in.csv {ROLES} --loss squared --id time --model m --report {job}");
        assert_eq!(run(&line).0, Some(0));
        assert!(folder.text(job).contains("</html>"));
    }
    assert_eq!(folder.json("inspect m")["labelled"], 50);
}
