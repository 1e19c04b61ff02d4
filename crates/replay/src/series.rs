//! Named numbers over time, for the page's plots.

use std::collections::HashSet;

use crate::probes::{Probe, Step};
use crate::timeline::{Entry, Timeline, share_of_plots};

/// What the series of one plot have in common.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Chart {
    pub title: String,
    pub unit: String,
    pub is_logarithmic: bool,
}

impl Chart {
    pub fn linear(title: &str, unit: &str) -> Self {
        Self { title: title.to_owned(), unit: unit.to_owned(), is_logarithmic: false }
    }
}

/// One curve.
#[derive(Clone, Debug)]
pub(crate) struct Series {
    /// The subject of the cast that it describes, or `None` for the whole run.
    pub subject: Option<usize>,
    pub chart: Chart,
    pub label: String,
    /// `None` if the caller gives the values.
    pub probe: Option<Probe>,
}

/// A value, and what becomes of it when steps are merged. It is NaN where there is none.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Reading {
    /// The latest is kept.
    Level(f32),
    /// The largest in size is kept.
    Peak(f32),
}

impl Reading {
    pub const MISSING: Self = Self::Level(f32::NAN);

    fn value(self) -> f32 {
        let (Self::Level(value) | Self::Peak(value)) = self;
        value
    }
}

#[derive(Clone, Debug)]
struct Row {
    time: f64,
    /// In the order of the series, of which there may be more by now.
    readings: Vec<Reading>,
}

impl Entry for Row {
    fn absorb(&mut self, mut later: Self) {
        for (earlier, later) in self.readings.iter().zip(&mut later.readings) {
            if matches!(earlier, Reading::Peak(peak) if peak.abs() > later.value().abs()) {
                *later = *earlier;
            }
        }
        *self = later;
    }

    fn cost(&self) -> usize {
        share_of_plots(size_of::<f32>() * self.readings.len())
    }
}

/// Series that share their times.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    series: Vec<Series>,
    probes: HashSet<Probe>,
    rows: Timeline<Row>,
}

impl Table {
    pub fn new(series: Vec<Series>, first: &Step, time: f64) -> Self {
        let probes = series.iter().filter_map(|series| series.probe).collect();
        let rows = Timeline::for_plots(read(&series, first, time));
        Self { series, probes, rows }
    }

    /// Adds those of `series` whose probes are new.
    pub fn extend(&mut self, series: Vec<Series>) {
        let is_new = |series: &Series| series.probe.is_none_or(|probe| self.probes.insert(probe));
        self.series.extend(series.into_iter().filter(is_new));
    }

    pub fn record(&mut self, step: &Step, time: f64) {
        self.rows.push(read(&self.series, step, time));
    }

    /// Sets the latest value of a series that has no probe, and adds the series if it is new.
    pub fn give(&mut self, chart: Chart, label: &str, value: f64) {
        let is_it = |s: &Series| s.probe.is_none() && s.chart == chart && s.label == label;
        let index = self.series.iter().position(is_it).unwrap_or(self.series.len());
        if index == self.series.len() {
            self.series.push(Series { subject: None, chart, label: label.into(), probe: None });
        }
        let readings = &mut self.rows.last_mut().readings;
        readings.resize(self.series.len(), Reading::MISSING);
        readings[index] = Reading::Level(value as f32);
    }

    pub fn series(&self) -> &[Series] {
        &self.series
    }

    pub fn times(&self) -> Vec<f64> {
        self.rows.entries().iter().map(|row| row.time).collect()
    }

    /// Every value of the first series, then of the second, and so on.
    pub fn values(&self) -> impl Iterator<Item = f32> {
        (0..self.series.len()).flat_map(|index| {
            let readings = self.rows.entries().iter().map(move |row| row.readings.get(index));
            readings.map(|reading| reading.map_or(f32::NAN, |reading| reading.value()))
        })
    }
}

fn read(series: &[Series], step: &Step, time: f64) -> Row {
    let read = |series: &Series| series.probe?.read(step);
    Row { time, readings: series.iter().map(|s| read(s).unwrap_or(Reading::MISSING)).collect() }
}
