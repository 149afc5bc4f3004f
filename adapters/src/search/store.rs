//! The tantivy index: its schema, its commits, and the retrieval of candidates.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use serde::{Deserialize, Serialize};
use tantivy::collector::{DocSetCollector, TopDocs};
use tantivy::indexer::{LogMergePolicy, NoMergePolicy};
use tantivy::query::{AllQuery, BooleanQuery, BoostQuery, Query, TermQuery};
use tantivy::schema::{
    FAST, Field, INDEXED, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions, Value,
};
use tantivy::{
    DocAddress, DocId, Index, IndexReader, IndexSettings, IndexWriter, ReloadPolicy, Score,
    Searcher, SegmentReader, TantivyDocument, Term, doc,
};

use super::analyser;
use super::directory::IndexDirectory;
use super::error::SearchError;
use super::profile::Profile;
use super::recency::Recency;

/// A little over the least that tantivy accepts. A larger batch spills into more segments.
const WRITER_BYTES: usize = 20_000_000;

/// Most commits are tiny. By default each merge of them would rewrite up to 10,000 other issues.
const SMALL_SEGMENT_ISSUES: u32 = 100;

const NUMBER: &str = "number";

/// An issue as it is stored.
pub(super) struct Record {
    pub(super) number: u64,
    pub(super) title: String,
    pub(super) excerpt: String,
    pub(super) url: String,
    pub(super) open: bool,
    pub(super) profile: Profile,
}

/// The payload of a commit, so written atomically with its issues.
#[derive(Serialize, Deserialize)]
struct Stamp {
    analyser: u32,
    cursor: String,
}

pub(super) struct Store {
    index: Index,
    reader: IndexReader,
    fields: Fields,
    pub(super) cursor: Option<String>,
}

impl Store {
    pub(super) fn in_memory() -> Result<Self, SearchError> {
        Self::new(Index::create_in_ram(Fields::schema().1), None)
    }

    pub(super) fn create(dir: &Path) -> Result<Self, SearchError> {
        let directory = IndexDirectory::open(dir)?;
        Self::new(Index::create(directory, Fields::schema().1, IndexSettings::default())?, None)
    }

    /// Fails unless the index is whole and this version wrote it.
    pub(super) fn open(dir: &Path) -> Result<Self, SearchError> {
        let index = Index::open(IndexDirectory::open(dir)?)?;
        let metas = index.load_metas()?;
        let stamp = metas.payload.and_then(|json| serde_json::from_str::<Stamp>(&json).ok());
        let is_current = match &stamp {
            Some(stamp) => stamp.analyser == analyser::VERSION,
            None => metas.segments.is_empty(),
        };
        if !is_current || metas.schema != Fields::schema().1 {
            return Err(SearchError::Index("another version wrote it".into()));
        }
        // Tantivy panics on a file that is cut off inside its footer.
        let damaged = catch_unwind(AssertUnwindSafe(|| index.validate_checksum()));
        if !damaged.is_ok_and(|files| files.is_ok_and(|files| files.is_empty())) {
            return Err(SearchError::Index("a file is damaged".into()));
        }
        Self::new(index, stamp.map(|stamp| stamp.cursor))
    }

    fn new(index: Index, cursor: Option<String>) -> Result<Self, SearchError> {
        // Any other policy keeps a thread watching the folder.
        let reader = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        Ok(Self { index, reader, fields: Fields::schema().0, cursor })
    }

    /// Replaces the records of the same numbers and the cursor, and removes others, in one commit.
    pub(super) fn commit(
        &mut self,
        records: &[Record],
        removed: &[u64],
        cursor: &str,
    ) -> Result<(), SearchError> {
        let stamp = Stamp { analyser: analyser::VERSION, cursor: cursor.to_owned() };
        let payload =
            serde_json::to_string(&stamp).map_err(|error| SearchError::Index(error.to_string()))?;
        let mut writer: IndexWriter = self.index.writer_with_num_threads(1, WRITER_BYTES)?;
        // A commit that was killed leaves files under the very names that this one will use.
        writer.garbage_collect_files().wait()?;
        let mut merges = LogMergePolicy::default();
        merges.set_min_layer_size(SMALL_SEGMENT_ISSUES);
        writer.set_merge_policy(Box::new(merges));
        for number in removed {
            writer.delete_term(Term::from_field_u64(self.fields.number, *number));
        }
        for record in records {
            writer.delete_term(Term::from_field_u64(self.fields.number, record.number));
            writer.add_document(self.fields.document(record))?;
        }
        let mut commit = writer.prepare_commit()?;
        commit.set_payload(&payload);
        commit.commit()?;
        if let Err(error) = writer.wait_merging_threads() {
            // The commit stands, and the next one merges again.
            tracing::warn!(%error, "could not compact the issue index");
        }
        self.reader.reload()?;
        self.cursor = Some(stamp.cursor);
        Ok(())
    }

    /// Rewrites the files that still hold the text of a record that was removed or replaced.
    pub(super) fn purge(&mut self) -> Result<(), SearchError> {
        let mut writer: IndexWriter = self.index.writer_with_num_threads(1, WRITER_BYTES)?;
        writer.set_merge_policy(Box::new(NoMergePolicy));
        let segments = self.index.searchable_segment_metas()?.into_iter();
        let stale = Vec::from_iter(segments.filter(|it| it.has_deletes()).map(|it| it.id()));
        if !stale.is_empty() {
            writer.merge(&stale).wait()?;
        }
        self.reader.reload()?;
        writer.garbage_collect_files().wait()?;
        Ok(writer.wait_merging_threads()?)
    }

    /// Those of these numbers that are stored.
    pub(super) fn get(&self, numbers: &[u64]) -> Result<Vec<Record>, SearchError> {
        let (searcher, mut records) = (self.reader.searcher(), Vec::new());
        for number in numbers {
            let term = Term::from_field_u64(self.fields.number, *number);
            let query = TermQuery::new(term, IndexRecordOption::Basic);
            if let Some(address) = searcher.search(&query, &DocSetCollector)?.into_iter().next() {
                records.push(self.read(&searcher, address)?);
            }
        }
        Ok(records)
    }

    pub(super) fn for_each(&self, mut visit: impl FnMut(Record)) -> Result<(), SearchError> {
        let searcher = self.reader.searcher();
        let mut addresses = Vec::from_iter(searcher.search(&AllQuery, &DocSetCollector)?);
        // In stored order, each block is read once.
        addresses.sort_unstable();
        for address in addresses {
            visit(self.read(&searcher, address)?);
        }
        Ok(())
    }

    /// The best `limit` records, at least one, by BM25 on the weighted terms. Recency applies
    /// here too, or a large tracker's old issues would crowd out those that re-ranking prefers.
    pub(super) fn candidates(
        &self,
        terms: &[(&str, f32)],
        recency: &Recency,
        limit: usize,
    ) -> Result<Vec<Record>, SearchError> {
        let clauses = terms.iter().map(|(term, weight)| {
            let term = Term::from_field_text(self.fields.terms, term);
            let query = TermQuery::new(term, IndexRecordOption::WithFreqs);
            Box::new(BoostQuery::new(Box::new(query), *weight)) as Box<dyn Query>
        });
        let searcher = self.reader.searcher();
        let limit = limit.min(searcher.num_docs() as usize).max(1);
        let recency = recency.clone();
        let best = TopDocs::with_limit(limit).tweak_score(move |segment: &SegmentReader| {
            let numbers = segment.fast_fields().u64(NUMBER).ok();
            let recency = recency.clone();
            move |doc: DocId, score: Score| {
                let number = numbers.as_ref().and_then(|column| column.first(doc)).unwrap_or(0);
                (score * recency.factor(number), number)
            }
        });
        let found = searcher.search(&BooleanQuery::union(clauses.collect()), &best)?;
        found.into_iter().map(|(_, address)| self.read(&searcher, address)).collect()
    }

    fn read(&self, searcher: &Searcher, address: DocAddress) -> Result<Record, SearchError> {
        self.fields
            .record(&searcher.doc(address)?)
            .ok_or_else(|| SearchError::Index("a stored issue is incomplete".into()))
    }
}

struct Fields {
    number: Field,
    title: Field,
    excerpt: Field,
    url: Field,
    open: Field,
    profile: Field,
    terms: Field,
}

impl Fields {
    fn schema() -> (Self, Schema) {
        // The terms arrive analysed.
        let indexing = TextFieldIndexing::default()
            .set_tokenizer("whitespace")
            .set_index_option(IndexRecordOption::WithFreqs);
        let mut schema = Schema::builder();
        let fields = Self {
            number: schema.add_u64_field(NUMBER, INDEXED | STORED | FAST),
            title: schema.add_text_field("title", STORED),
            excerpt: schema.add_text_field("excerpt", STORED),
            url: schema.add_text_field("url", STORED),
            open: schema.add_bool_field("open", STORED),
            profile: schema.add_text_field("profile", STORED),
            terms: schema
                .add_text_field("terms", TextOptions::default().set_indexing_options(indexing)),
        };
        (fields, schema.build())
    }

    fn document(&self, record: &Record) -> TantivyDocument {
        let repeated =
            record.profile.terms.iter().map(|each| format!("{} ", each.term).repeat(each.count));
        doc!(
            self.number => record.number,
            self.title => record.title.as_str(),
            self.excerpt => record.excerpt.as_str(),
            self.url => record.url.as_str(),
            self.open => record.open,
            self.profile => record.profile.encode(),
            self.terms => repeated.collect::<String>(),
        )
    }

    fn record(&self, document: &TantivyDocument) -> Option<Record> {
        let text = |field| document.get_first(field)?.as_str();
        Some(Record {
            number: document.get_first(self.number)?.as_u64()?,
            title: text(self.title)?.to_owned(),
            excerpt: text(self.excerpt)?.to_owned(),
            url: text(self.url)?.to_owned(),
            open: document.get_first(self.open)?.as_bool()?,
            profile: Profile::decode(text(self.profile)?)?,
        })
    }
}
