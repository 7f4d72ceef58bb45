//! Local days, and the periods in a year.

use super::Folder;

/// B doubles on 6 March. The rows' days end with `suffix`.
fn daily(suffix: &str) -> String {
    let row = |(day, b)| format!("2024-03-0{day}{suffix},3,{b}\n");
    format!("Date,A,B\n{}", [(4, 7), (5, 7), (6, 14), (7, 14)].map(row).concat())
}

/// Holds A from 1 March, and B from `day`.
fn switch_on(day: u32, suffix: &str) -> String {
    format!("Date,A,B\n2024-03-01{suffix},1,0\n2024-03-0{day}{suffix},0,1\n")
}

fn wealth(prices: &str, weights: &str) -> f64 {
    let folder = Folder::with(&[("p.csv", prices), ("w.csv", weights)]);
    folder.json("p.csv --weights w.csv --floor 0")["wealth"].as_f64().unwrap()
}

#[test]
fn a_weight_is_set_at_the_close_of_its_local_day() {
    let closes = ["", " 00:00:00+09:00", "T00:00-05:00", " 16:00", " 20:00-08:00", " 07:00+13:00"];
    for close in closes {
        for own in ["", " 00:00:00+09:00", " 00:00:00-05:00", close] {
            assert_eq!(wealth(&daily(close), &switch_on(5, own)), 2.0, "{close}, {own}");
            assert_eq!(wealth(&daily(close), &switch_on(6, own)), 1.0, "{close}, {own}");
        }
    }
    assert_eq!(wealth(&daily(""), &switch_on(5, " 15:30")), 2.0);
}

const INTRADAY: &str = "Time,A,B\n2024-03-05 09:00+09:00,3,7\n2024-03-05 15:00+09:00,3,7\n\
                        2024-03-06 08:00+09:00,3,7\n2024-03-06 12:00+09:00,3,14\n\
                        2024-03-06 15:00+09:00,3,28\n2024-03-07 08:00+09:00,3,84\n";

#[test]
fn a_weight_with_a_day_waits_for_that_days_last_price() {
    for prices in [INTRADAY, &INTRADAY.replace("+09:00", "")] {
        assert_eq!(wealth(prices, &switch_on(6, "")), 3.0);
        assert_eq!(wealth(prices, &switch_on(6, " 12:00")), 6.0);
    }
    assert_eq!(wealth(INTRADAY, &switch_on(6, " 03:00Z")), 6.0);
}

#[test]
fn a_run_that_stops_within_a_day_still_waits_for_its_last_price() {
    let lines: Vec<_> = INTRADAY.split_inclusive('\n').collect();
    for later_weights in ["--weights w.csv", "--floor 0"] {
        let folder = Folder::with(&[("all", INTRADAY), ("w.csv", &switch_on(6, ""))]);
        folder.json("all --weights w.csv --floor 0 --model whole");
        for rows in 4..=lines.len() {
            std::fs::write(folder.0.path().join("part"), lines[..rows].concat()).unwrap();
            let flags = if rows == 4 { "--weights w.csv --floor 0" } else { later_weights };
            folder.json(&format!("part {flags} --model parts"));
        }
        assert_eq!(folder.bytes("parts"), folder.bytes("whole"), "{later_weights}");
    }
}

#[test]
fn a_day_is_named_and_known_again_by_its_local_date() {
    for (first, second) in [(" 00:00+09:00", ""), ("", " 00:00-05:00")] {
        let folder = Folder::with(&[("first", &daily(first)), ("second", &daily(second))]);
        assert_eq!(folder.json("first --model m")["last_day"], "2024-03-07");
        assert_eq!(folder.json("second --model m")["periods"], 3);
    }
}

#[test]
fn a_run_that_was_saved_with_days_in_utc_goes_on() {
    let saved = include_bytes!("../../../noworse-io/tests/saved/v1_tokyo.portfolio");
    for suffix in [" 00:00:00+09:00", ""] {
        let prices = format!("{}2024-03-08{suffix},6,28\n", daily(suffix));
        let folder = Folder::with(&[("p.csv", &prices)]);
        std::fs::write(folder.0.path().join("m"), saved).unwrap();
        let summary = folder.json("p.csv --model m");
        assert!(summary["periods"] == 4 && summary["index_wealth"] == 3.0, "{summary}");
        assert_eq!(summary["last_day"], "2024-03-08");
    }
}

#[test]
fn sharpe_ratios_take_the_true_periods() {
    let years = |step: u32| (0..9).map(|row| (1975 + step * row).to_string()).collect::<Vec<_>>();
    let months = |year: u32, mark: &str| (1..=12).map(|m| format!("{year}{mark}{m:02}")).collect();
    let counts: Vec<_> = (1..20).map(|count: u32| count.to_string()).collect();
    let cases = [
        ("Year", years(1), 1.0),
        ("Année", years(1), 1.0),
        ("", years(1), 1.0),
        ("year", years(5), 0.2),
        ("Date", years(1).into_iter().rev().collect(), 1.0),
        ("", months(1926, ""), 12.0),
        ("", months(2020, "-"), 12.0),
        ("Monat", months(2020, ""), 12.0),
        ("month", months(1871, ""), 12.0),
        ("month", counts.clone(), 12.0),
        ("Quarter", counts, 4.0),
        ("day", years(1), 252.0),
    ];
    for (name, days, expected) in cases {
        let row = |(row, day): (usize, &String)| format!("{day},{},{}\n", 50 + row % 3, 9 + row);
        let rows: String = days.iter().enumerate().map(row).collect();
        let summary = Folder::with(&[("p.csv", &format!("{name},A,B\n{rows}"))]).json("p.csv");
        let found = summary["periods_per_year"].as_f64().unwrap();
        assert!((found / expected - 1.0).abs() < 0.01 && summary["assets"] == 2, "{name}: {found}");
    }
}

#[test]
fn a_yearly_run_goes_on_a_row_at_a_time() {
    let history = "Jahr,A\n2001,5\n2002,6\n2003,4\n";
    let folder = Folder::with(&[("history", history), ("next", "Jahr,A\n2004,8\n")]);
    folder.json("history --model m");
    let summary = folder.json("next --model m");
    assert!(summary["periods"] == 3 && summary["periods_per_year"] == 1.0, "{summary}");
}
