.PHONY: sdk-tools-php sdk-lint-php
sdk-tools-php:
	@scripts/install-packages sdks

# Debian's phpcs takes `readonly class` for a side effect.
sdk-lint-php:
	phpcs -q --standard=PSR12 --exclude=PSR1.Files.SideEffects --report=emacs sdk/php/src tests/sdks/php/src
	COMPOSER_ALLOW_SUPERUSER=1 composer --quiet validate --strict --no-check-version sdk/php/composer.json
