//! Input that could be read wrongly without a word: each gives the right value or an error.

use crate::harness::{Folder, ROLES, hours, table};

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
        .refuses("replay typo.csv --model m", &["line 2", "two classes"]);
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
fn a_learn_job_writes_live_rounds_alone_and_the_same_ones_when_it_is_repeated_later() {
    let folder = Folder::new();
    folder.write("past.csv", "id,y,b\nold,1,.5\n").json(&format!(
        "replay past.csv {ROLES} --id id --model m --expire-after 1 --expire-label 0"
    ));
    folder.write("rows.csv", "id,b\na,.1\n2.0,.1\n").json("predict rows.csv --model m");
    let learn = "learn labels.csv --model m --predictions p.csv";
    folder.write("labels.csv", "id,y\nold,1\n2,1\n").json(learn);
    folder.write("rows.csv", "id,b\nc,.1\nd,.1\n").json("predict rows.csv --model m");
    folder.json(learn);
    assert_eq!(folder.column("p.csv", "id"), ["a", "2"]);
}
