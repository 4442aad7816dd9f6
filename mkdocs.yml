site_name: gp-bandit-envs
strict: true
hooks: [scripts/manual/pages.py]
watch: [README.md, CONTRIBUTING.md, CHANGELOG.md]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # so that nothing is fetched from another host
  features: [navigation.sections, navigation.footer, content.code.copy]
extra_css: [style.css]

markdown_extensions:
  - def_list
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/name:markdown.extensions.toc.slugify_unicode  # as GitHub does

nav:
  - Home: index.md
  - Begin:
      - Get started: start.md
      - Play by hand: playing.md
      - Terms: terms.md
  - Benchmark an agent:
      - Benchmark an RL agent: rl.md
      - Run a text agent: language-models.md
      - Compare agents: comparing.md
      - Score on a suite: suites.md
      - Measure the gap to optimal: optimality.md
      - Resume and spread a run: long-runs.md
  - Choose or write an agent:
      - Use or write an agent: agents.md
      - The rules and their formulas: rules.md
      - Doubt the prior: doubt.md
  - Choose or add a game:
      - Step through a game: environments.md
      - Find a function's peak: gp-game.md
      - Vary the game: games.md
      - Contexts and change: contexts.md
      - Play real measurements: tables.md
      - Add a game: extending.md
  - Teach a course: teaching.md
  - Plan an experiment:
      - Settle an A/B test: advice.md
      - Tune its settings: experiments.md
  - Check our claims:
      - Leaderboard: leaderboard.md
      - The papers: papers.md
      - Performance: performance.md
  - Reference:
      - reference/environments.md
      - reference/agents.md
      - reference/tools.md
      - reference/commands.md
      - reference/suites.md
  - Project:
      - contributing.md
      - changelog.md
