site_name: ir-lm
site_description: A search engine that ranks by exact query likelihood
strict: true
use_directory_urls: false

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            heading_level: 3
            members_order: source
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false

validation:
  anchors: warn
  omitted_files: warn

nav:
  - Overview: index.md
  - Learn:
      - query-likelihood.md
      - tutorial.md
  - Use:
      - documents.md
      - indexing.md
      - vectors.md
      - searching.md
      - search-box.md
      - results.md
      - scoring.md
      - ranking.md
      - meaning.md
      - reranking.md
      - passages.md
      - evaluation.md
      - experiments.md
      - studies.md
      - baselines.md
      - features.md
      - server.md
      - application.md
      - language-models.md
      - word-order.md
      - integrations.md
      - scaling.md
      - systems.md
      - compiling.md
  - Extend:
      - add-a-model.md
      - add-a-stage.md
      - architecture.md
      - index-format.md
  - Look up:
      - performance.md
      - Reference:
          - reference/index.md
          - reference/searching.md
          - reference/rankings.md
          - reference/extending.md
          - reference/evaluation.md
          - reference/language.md
          - reference/integrations.md
          - reference/compiling.md
          - reference/errors.md
