//! Bookmarks, as tables of the settings file. Each edit is made again to what is in the file at the save, so two
//! windows keep each other's.

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use toml_edit::{ArrayOfTables, Item, Table, value};

use super::Preferences;
use super::recent::number;
use crate::dsp::demod::Mode;
use crate::formats::bookmarks::Bookmark;

const BOOKMARK: &str = "bookmark";
/// These two keep the file within its own limit.
const MOST_BOOKMARKS: usize = 5000;
const MOST_TEXT_BYTES: usize = 256 << 10;

pub enum BookmarkEdit {
    /// Those that are already there are not added again.
    Add(Vec<Bookmark>),
    Remove(Vec<Bookmark>),
    Replace {
        old: Bookmark,
        new: Bookmark,
    },
}

impl Preferences {
    /// It rises whenever what is stored may have changed.
    pub fn revision(&self) -> u64 {
        self.store.revision
    }

    /// In order of frequency. An entry that makes no sense stays in the file, and gives a notice.
    pub fn bookmarks(&mut self) -> Vec<Bookmark> {
        let tables = tables_of(self.store.get(None, BOOKMARK));
        let bookmarks = in_order(tables.iter().filter_map(read));
        let notice = "a bookmark in the settings makes no sense, and is passed over".to_owned();
        if bookmarks.len() < tables.len() && !self.store.notices.contains(&notice) {
            self.store.notices.push(notice);
        }
        bookmarks
    }

    /// Fails, and changes nothing, if the bookmarks would grow past their limits.
    pub fn edit_bookmarks(&mut self, edit: BookmarkEdit) -> Result<()> {
        if !matches!(edit, BookmarkEdit::Remove(_)) {
            let after: Vec<_> = edited(self.store.get(None, BOOKMARK), &edit).iter().filter_map(read).collect();
            let count = after.len();
            ensure!(count <= MOST_BOOKMARKS, "That would make {count} bookmarks, and the limit is {MOST_BOOKMARKS}");
            let text_bytes: usize = after.iter().map(|bookmark| bookmark.name.len() + bookmark.tags.len()).sum();
            let limit = MOST_TEXT_BYTES >> 10;
            ensure!(text_bytes <= MOST_TEXT_BYTES, "The bookmarks' names and tags would pass the limit of {limit} KiB");
        }
        self.store.change((None, BOOKMARK.into()), Box::new(move |list| Item::ArrayOfTables(edited(list, &edit))));
        self.changed_at = Instant::now();
        Ok(())
    }
}

fn in_order(bookmarks: impl IntoIterator<Item = Bookmark>) -> Vec<Bookmark> {
    let mut list: Vec<_> = bookmarks.into_iter().collect();
    list.sort_by(Bookmark::order);
    list
}

fn is_among(sorted: &[Bookmark], bookmark: &Bookmark) -> bool {
    sorted.binary_search_by(|other| other.order(bookmark)).is_ok()
}

/// A list that was written by hand may be an inline one, or a single table.
fn tables_of(list: Option<&Item>) -> ArrayOfTables {
    let tables = list.cloned().unwrap_or_default().into_array_of_tables();
    tables.unwrap_or_else(|other| other.into_table().into_iter().collect())
}

fn edited(list: Option<&Item>, edit: &BookmarkEdit) -> ArrayOfTables {
    let mut tables = tables_of(list);
    match edit {
        BookmarkEdit::Add(new) => {
            let (known, mut new) = (in_order(tables.iter().filter_map(read)), in_order(new.iter().cloned()));
            new.dedup();
            for bookmark in new.iter().filter(|bookmark| !is_among(&known, bookmark)) {
                let mut table = Table::new();
                write(&mut table, bookmark);
                tables.push(table);
            }
        }
        BookmarkEdit::Remove(unwanted) => {
            let unwanted = in_order(unwanted.iter().cloned());
            tables.retain(|table| read(table).is_none_or(|bookmark| !is_among(&unwanted, &bookmark)));
        }
        BookmarkEdit::Replace { old, new } => {
            let place = tables.iter().position(|table| read(table).as_ref() == Some(old));
            match place.and_then(|place| tables.get_mut(place)) {
                Some(table) => write(table, new),
                // Another window has changed or removed it, and this one's work must not be lost.
                None => return edited(list, &BookmarkEdit::Add(vec![new.clone()])),
            }
        }
    }
    tables
}

fn read(table: &Table) -> Option<Bookmark> {
    let text = |key| table.get(key).map_or(Some(""), Item::as_str);
    Some(Bookmark {
        frequency: number(table.get("frequency")?)?,
        name: text("name")?.into(),
        mode: Some(text("mode")?)
            .filter(|name| !name.is_empty())
            .map(|name| Mode::from_str(name, true))
            .transpose()
            .ok()?,
        width: table.get("width").map_or(Some(None), |width| number(width).filter(|&width| width > 0.0).map(Some))?,
        tags: text("tags")?.into(),
    })
}

/// Other keys, and comments, stay.
fn write(table: &mut Table, bookmark: &Bookmark) {
    let text = |text: &str| (!text.is_empty()).then(|| value(text));
    for (key, fact) in [
        ("frequency", Some(value(bookmark.frequency))),
        ("name", text(&bookmark.name)),
        ("mode", bookmark.mode.and_then(|mode| text(mode.to_possible_value()?.get_name()))),
        ("width", bookmark.width.map(value)),
        ("tags", text(&bookmark.tags)),
    ] {
        match fact {
            Some(fact) => super::store::replace(table, key, fact),
            None => drop(table.remove(key)),
        }
    }
}
