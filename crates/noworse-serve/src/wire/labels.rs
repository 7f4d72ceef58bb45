//! The rows of `learn`.

use std::borrow::Cow;

use noworse::Label;
use serde::de::MapAccess;

use super::rows::{self, Echo, FieldName, Fields, Rows};
use super::{MAX_TEXT, Reader, values};
use crate::fault::{Fault, Served};

struct Row<'a> {
    id: Cow<'a, str>,
    key: Cow<'a, str>,
    y: f64,
    served: Vec<f64>,
}

pub struct Labels<'a> {
    reader: &'a Reader,
    pub echo: Echo<'a>,
    rows: Vec<Served<Row<'a>>>,
}

impl<'a> Labels<'a> {
    pub fn read(reader: &'a Reader, body: &'a [u8]) -> Served<Self> {
        let mut labels = Self { reader, echo: Echo::default(), rows: Vec::new() };
        labels.echo.is_batch = rows::read(body, reader.batch_limit, &mut labels)?;
        Ok(labels)
    }

    pub fn is_long(&self) -> bool {
        self.echo.is_long()
    }

    /// The result of `settle` for each row that could be read, and the fault of each other.
    pub fn each<T>(&self, mut settle: impl FnMut(Label<'_>) -> Served<T>) -> Vec<Served<T>> {
        let each = |row: &Served<Row<'_>>| {
            let Row { id, key, y, served } = row.as_ref().map_err(Fault::clone)?;
            let served = Some(served.as_slice()).filter(|served| !served.is_empty());
            settle(Label { key, id, y: *y, served })
        };
        self.rows.iter().map(each).collect()
    }

    fn check(&self, id: Served<Cow<'a, str>>, fields: Fields<'a, 4>) -> Served<Row<'a>> {
        let (reader, [_, y, key, given]) = (self.reader, fields.values);
        fields.fault.map_or(Ok(()), Err)?;
        let (id, key) = (id?, values::name("key", key)?);
        reader.check_key(&key)?;
        if y.is_some_and(|y| y.get().len() > MAX_TEXT) {
            return Err(Fault::field("y", format_args!("at most {MAX_TEXT} bytes long")));
        }
        let y = y.and_then(|y| values::with_cell(y, |cell| reader.labels.read(cell)));
        let y = y.transpose().map_err(|why| Fault::because("y", why))?.flatten();
        let y = y.ok_or_else(|| Fault::field("y", "given, as a number, a string or a boolean"))?;
        let mut served = Vec::new();
        given.map(|given| reader.point("served", given, &mut served)).transpose()?;
        Ok(Row { id, key, y, served })
    }
}

impl<'a> Rows<'a> for Labels<'a> {
    fn row<A: MapAccess<'a>>(&mut self, mut members: A) -> Result<(), A::Error> {
        let mut fields = Fields::new(&["id", "y", "key", "served"]);
        while let Some((FieldName(name), value)) = members.next_entry()? {
            fields.put(&name, value, "");
        }
        let id = values::id(fields.values[0]);
        self.echo.ids.push(fields.values[0].filter(|_| id.is_ok()));
        self.rows.push(self.check(id, fields));
        Ok(())
    }
}
