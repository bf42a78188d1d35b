.PHONY: sdk-tools-ruby sdk-lint-ruby
sdk-tools-ruby:
	@scripts/install-packages sdks

# Debian names the program rbs after Ruby's version.
sdk-lint-ruby:
	rubocop --cache false --format emacs sdk/ruby tests/sdks/ruby
	ruby -e 'load Gem.bin_path("rbs", "rbs")' -- -I sdk/ruby/sig validate --silent
